"""The stored forms of a model: its folder, its SavedModel and its ONNX file."""
