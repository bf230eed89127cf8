"""The engines of sentence-transformers, as peers of `benchmarks.encoding`.

Each gives the mask's state, so that its vectors can be set beside the plain loop's.
"""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from benchmarks.setting import fill
from embedders.template import PAPER_TEMPLATE


def engines(
    base: str, device: torch.device, texts: list[str], scratch: Path
) -> Iterator[tuple[str, Any]]:
    """Yield each installed engine's name and model. `texts` calibrate a static int8."""
    if not find_spec("sentence_transformers"):
        print("sentence-transformers is left out: install the benchmarks extra")
        return
    from sentence_transformers import SentenceTransformer

    yield "torch", SentenceTransformer(base, device=str(device))
    if device.type != "cpu":
        return
    if not (find_spec("optimum") and find_spec("openvino")):
        print("ONNX Runtime and OpenVINO are left out: install the benchmarks extra")
        return
    yield from _onnx_runtime(base, scratch / "onnx")
    yield from _openvino(base, texts, scratch / "openvino")


def mask_states(model: Any, texts: list[str]) -> torch.Tensor:
    filled = [fill(PAPER_TEMPLATE, text, model.tokenizer) for text in texts]
    tokens = model.encode(filled, output_value="token_embeddings")
    return torch.stack([states[-3] for states in tokens]).cpu()  # before the stop and the separator


def _onnx_runtime(base: str, folder: Path) -> Iterator[tuple[str, Any]]:
    import onnxruntime
    from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model

    session = onnxruntime.SessionOptions()
    session.intra_op_num_threads = torch.get_num_threads()
    options = {"session_options": session, "provider": "CPUExecutionProvider"}
    model = SentenceTransformer(base, backend="onnx", model_kwargs={**options, "export": True})
    yield "ONNX Runtime", model
    model.save(str(folder))
    instructions = "avx512_vnni" if torch.cpu._is_vnni_supported() else "avx2"
    export_dynamic_quantized_onnx_model(model, instructions, str(folder), file_suffix="int8")
    options["file_name"] = "onnx/model_int8.onnx"
    model = SentenceTransformer(str(folder), backend="onnx", model_kwargs=options)
    yield "ONNX Runtime, int8", model


def _openvino(base: str, texts: list[str], folder: Path) -> Iterator[tuple[str, Any]]:
    """Its own default is bfloat16, on a processor that has it. Its int8 is static."""
    import nncf
    import openvino
    from sentence_transformers import SentenceTransformer

    options = {"ov_config": {"INFERENCE_NUM_THREADS": torch.get_num_threads()}}
    model = SentenceTransformer(base, backend="openvino", model_kwargs={**options, "export": True})
    yield "OpenVINO", model
    model.save(str(folder))
    path = folder / "openvino" / "openvino_model.xml"
    filled = [fill(PAPER_TEMPLATE, text, model.tokenizer) for text in texts]
    sample = nncf.Dataset([dict(model.tokenizer(text, return_tensors="np")) for text in filled])
    graph = openvino.Core().read_model(path)
    quantised = nncf.quantize(graph, sample, model_type=nncf.ModelType.TRANSFORMER)
    openvino.save_model(quantised, path.with_name("openvino_model_int8.xml"))
    options["file_name"] = "openvino/openvino_model_int8.xml"
    model = SentenceTransformer(str(folder), backend="openvino", model_kwargs=options)
    yield "OpenVINO, int8", model
