"""Write the territory model's networks and trees as ONNX."""

import copy
import json
from pathlib import Path

import numpy as np
import onnx
import torch
import xgboost
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from torch.nn.utils.fusion import fuse_linear_bn_eval

from training.territory_network import Network

# Smaller tensors are biases and constants, which are not worth rounding.
HALVED_FROM = 1000


def export_network(network: Network, path: Path) -> None:
    """Weights are stored at half precision, and widened again when the file is loaded."""
    network = copy.deepcopy(network)
    for block in network.modules():
        if isinstance(block, nn.Sequential) and isinstance(block[0], nn.Linear):
            block[0], block[1] = fuse_linear_bn_eval(block[0], block[1]), nn.Identity()
    names = ["beats", "rhythm", "log_odds", "hidden"]
    torch.onnx.export(
        network,
        (torch.zeros(2, 12, 80), torch.zeros(2, 3)),
        path,
        input_names=names[:2],
        output_names=names[2:],
        dynamic_axes={name: {0: "ecgs"} for name in names},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.size >= HALVED_FROM:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))
    onnx.save(model, path)


def export_trees(booster: xgboost.Booster, classes: int, path: Path) -> None:
    """A booster that starts from log odds of 0, as one TreeEnsembleRegressor."""
    stored = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    nodes, leaves = [], []
    for number, (tree, target) in enumerate(zip(stored["trees"], stored["tree_info"], strict=True)):
        keys = ("left_children", "right_children", "split_indices", "split_conditions", "default_left")
        for node, (left, right, feature, value, default) in enumerate(zip(*map(tree.get, keys), strict=True)):
            if left < 0:
                leaves.append((number, node, target, float(value)))
            mode = "LEAF" if left < 0 else "BRANCH_LT"
            nodes.append((number, node, feature, float(value), mode, max(left, 0), max(right, 0), int(default)))
    node_keys = "treeids nodeids featureids values modes truenodeids falsenodeids missing_value_tracks_true"
    leaf_keys = "treeids nodeids ids weights"
    attributes = {
        f"{prefix}_{key}": list(column)
        for prefix, keys, rows in (("nodes", node_keys, nodes), ("target", leaf_keys, leaves))
        for key, column in zip(keys.split(), zip(*rows, strict=True), strict=True)
    }
    ensemble = helper.make_node(
        "TreeEnsembleRegressor", ["features"], ["log_odds"], domain="ai.onnx.ml", n_targets=classes, **attributes
    )
    graph = helper.make_graph(
        [ensemble],
        "trees",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["ecgs", booster.num_features()])],
        [helper.make_tensor_value_info("log_odds", TensorProto.FLOAT, ["ecgs", classes])],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
