"""Public tables, each with only a path and a target."""

import pandas as pd
import pytest

from harness.data.dataset import read_for_prediction

OCTANE_LEAK = ["原料性质 辛烷值RON", "产品性质 辛烷值RON"]


@pytest.mark.parametrize(
    ("file", "target", "shape", "ordering", "leak"),
    [
        ("octane.csv", "ron_loss", (325, 367), "time", ["feed_ron", "product_ron"]),
        ("octane.xlsx", "产品性质 RON损失（不是变量）", (325, 367), "时间", OCTANE_LEAK),
        ("bike_hour.csv", "cnt", (17379, 14), "dteday", ["casual", "registered"]),
        ("AirQualityUCI.csv", "CO(GT)", (7674, 12), "Date", None),
        ("parkinsons_updrs.data", "total_UPDRS", (5875, 20), "subject#", None),
        ("AmesHousing.txt", "SalePrice", (2930, 79), None, None),
        ("adult.data", "last", (32561, 14), None, None),
        ("communities.data", "last", (1994, 126), None, None),
        ("Concrete_Data.xls", "last", (1030, 8), None, None),
        ("winequality-red.csv", "quality", (1599, 11), None, None),
        ("colon.csv.gz", "target", (62, 2000), None, None),
        ("lymphoma.csv.gz", "target", (96, 4026), None, None),
    ],
)
def test_defaults(load, real_data, file, target, shape, ordering, leak):
    data = load(real_data / file, target)
    assert data.X.shape == shape
    assert getattr(data.groups if data.time is None else data.time, "name", None) == ordering
    assert [note.columns for note in data.warnings if note.kind == "leak"] == [leak] * bool(leak)
    again = read_for_prediction(real_data / file, data.schema).frame
    assert len(again) == len(data.X) + len(data.unlabelled)
    pd.testing.assert_frame_equal(again.loc[data.X.index], data.X)


@pytest.mark.parametrize("file", ["nyc_energy_2016.csv.gz", "nyc_energy_2016.xlsb"])
def test_the_energy_study_rows(load, real_data, file):
    rule = {"column": "Site EUI (kBtu/ft²)", "within_iqr": 3}
    data = load(real_data / file, "ENERGY STAR Score", filter=[rule])
    assert (len(data.X), len(data.unlabelled)) == (9461, 1858)
    assert {"Order", "Property Id"} <= data.excluded.keys()


def test_ames_as_pandas_reads_it(load, real_data):
    data = load(real_data / "AmesHousing.txt", "SalePrice")
    typed = data.schema.conform(pd.read_csv(real_data / "AmesHousing.txt", sep="\t"))
    columns = ["MS SubClass", "Alley", "Pool QC", "Sale Type", "Lot Frontage"]
    pd.testing.assert_frame_equal(typed[columns], data.X[columns], check_index_type=False)
