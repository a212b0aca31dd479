"""From PyTorch to an ONNX file, and from that to static INT8."""

import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from edge.geometry.arrays import Pixels
from tools.training.networks.detector import Detector


class _DetectorOutputs(nn.Module):
    def __init__(self, network: Detector) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        answer = self.network(images)
        return answer.classes, answer.edges, answer.water


def export_network(
    network: nn.Module, example: Tensor, open_axes: dict[int, str], outputs: list[str], path: Path
) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (example,),
            path,
            input_names=["images"],
            output_names=outputs,
            dynamic_axes={"images": open_axes},
            opset_version=17,
            dynamo=False,
        )


def export_detector(network: Detector, path: Path) -> None:
    example = torch.zeros((1, 64, 96, 3), dtype=torch.uint8)
    outputs = ["classes", "edges", "water"]
    export_network(_DetectorOutputs(network), example, {1: "height", 2: "width"}, outputs, path)


class Batches(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, name: str, images: Iterable[Pixels]) -> None:
        self._name = name
        self._images = iter(images)

    def get_next(self) -> dict[str, Pixels] | None:
        image = next(self._images, None)
        return None if image is None else {self._name: image}


def _leave_outputs_in_float(model: onnx.ModelProto) -> None:
    """Rounded to 256 levels, scores tie and box edges blur, so the last layers are not."""
    producers = {name: node for node in model.graph.node for name in node.output}

    def in_float(name: str) -> None:
        node = producers.get(name)
        if node is None or node.op_type in ("Conv", "Gemm", "MatMul", "Shape"):
            return
        if node.op_type == "DequantizeLinear":
            rounding = producers[node.input[0]]
            model.graph.node.remove(rounding)
            node.op_type = "Identity"
            del node.input[:], node.attribute[:]
            node.input.append(rounding.input[0])
        for source in node.input:
            in_float(source)

    for output in model.graph.output:
        in_float(output.name)


def save_stripped(model: onnx.ModelProto, path: Path) -> None:
    """Without the notes and shapes that no runtime needs."""
    for node in model.graph.node:
        node.doc_string = ""
    del model.graph.value_info[:]
    onnx.save(model, path)


def quantise(float_model: Path, images: Iterable[Pixels], path: Path) -> None:
    """Each of `images` is a batch."""
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder) / "prepared.onnx"
        quantization.quant_pre_process(float_model, prepared, skip_symbolic_shape=True)
        pixels = next(n for n in onnx.load(prepared).graph.node if n.op_type == "Conv").input[0]
        # Measured like the rest, the pixels' range would clip white hulls. At exactly 255 the
        # step is 1, which OpenVINO takes for no quantisation at all.
        levels = {pixels: [{"rmin": np.float32(0), "rmax": np.float32(255.01)}]}
        options = {"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.05}
        quantization.quantize_static(
            prepared,
            path,
            Batches("images", images),
            quant_format=quantization.QuantFormat.QDQ,
            op_types_to_quantize=["Conv", "Relu", "Add", "Concat", "MaxPool", "Resize"],
            per_channel=True,
            # Without VNNI, sums of products of full 8-bit weights overflow.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options=options | {"TensorQuantOverrides": levels},
        )
    model = onnx.load(path)
    _leave_outputs_in_float(model)
    save_stripped(model, path)
