"""Public tables, each with only a path and a target."""

import pandas as pd
import pytest

from harness.data.dataset import read_for_prediction
from harness.errors import InputError

OCTANE_LEAK = ["原料性质 辛烷值RON", "产品性质 辛烷值RON"]


@pytest.mark.parametrize(
    ("file", "target", "shape", "ordering", "leak"),
    [
        ("octane.csv", "ron_loss", (325, 371), "time", ["feed_ron", "product_ron"]),
        ("octane.xlsx", "产品性质 RON损失（不是变量）", (325, 371), "时间", OCTANE_LEAK),
        ("bike_hour.csv", "cnt", (17379, 17), "dteday", ["casual", "registered"]),
        ("AirQualityUCI.csv", "CO(GT)", (7674, 16), "Date", None),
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
    frame = pd.read_csv(real_data / "AmesHousing.txt", sep="\t")
    with pytest.raises(InputError, match="Mas Vnr Type has NaN"):
        data.schema.conform(frame)
    columns = ["MS SubClass", "Alley", "Pool QC", "Sale Type", "Lot Frontage"]
    typed = data.schema.only(columns).conform(frame)
    pd.testing.assert_frame_equal(typed, data.X[columns], check_index_type=False)


@pytest.mark.parametrize(
    ("file", "target", "rows", "feature", "kind"),
    [
        ("deaths_export.txt", "Deaths", 1364, "Population", "numeric"),
        ("field_goals.csv", "PropMakes", 51, "Dist", "numeric"),
        ("child_care.csv", "child_care", 1022, "edu", "numeric"),
        ("cohorts.csv", "y", 49, "age", "categorical"),
        ("nace.csv.gz", "Level", 996, None, None),
        ("heart_scale", "target", 270, "feature_13", "numeric"),
        ("hypothyroid.arff", "Class", 3772, "referral source", "categorical"),
        ("auto.dta", "price", 74, "foreign", "categorical"),
        ("penguins.feather", "species", 333, "body_mass_g", "numeric"),
        ("iris.jsonl", "Species", 150, "Features.PetalWidth", "numeric"),
    ],
)
@pytest.mark.filterwarnings("ignore:Feather V1")
def test_awkward_files(load, real_data, file, target, rows, feature, kind):
    data = load(real_data / "cases" / file, target)
    assert len(data.X) == rows
    assert feature is None or data.schema.columns[feature].kind == kind
