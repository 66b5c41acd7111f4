"""Whole models and single layers, from C++, beside ONNX Runtime and PyTorch."""
