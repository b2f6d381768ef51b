"""A run's delivered model, with its preparation, as an ONNX graph."""

import json
from importlib.util import find_spec

from harness.data.schema import Schema
from harness.errors import InputError
from harness.runs import layout
from harness.runs.predict import load_pipeline
from harness.runs.reading import Run


def onnx_model(run: Run) -> bytes:
    """The contents of model.onnx. This loads the run's pickle."""
    if find_spec("onnx") is None:
        raise InputError("--onnx needs the onnx package. Install it: pip install onnx")
    from harness.runs.onnx.graph import Graph
    from harness.runs.onnx.inputs import Inputs
    from harness.runs.onnx.models import outputs
    from harness.runs.onnx.preparation import model_matrix

    if not run.result["selected"]:
        raise InputError("The run selected no columns, so there is no model to write. Omit --onnx.")
    with run.reading(layout.RESULT):
        schema = Schema.from_dict(run.result["dataset"]["schema"])
    pipeline, graph = load_pipeline(run), Graph(reserved=schema.inputs)
    features, model = pipeline["features"], pipeline[-1]
    X = model_matrix(features, Inputs(graph, schema))
    metadata = {"target": str(run.result["dataset"]["target"])}
    if hasattr(model, "classes_"):
        metadata["classes"] = json.dumps(run.result["dataset"]["classes"], ensure_ascii=False)
    return graph.serialised(outputs(model, X), metadata)
