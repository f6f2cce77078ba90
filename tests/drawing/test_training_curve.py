from kerasplaus.drawing.training_curve import draw_training_curve


def test_the_curve_marks_the_kept_epoch_and_leaves_out_what_is_undefined():
    history = [
        {"epoch": epoch, "loss": 1 / epoch, "dev_accuracy": 0.7, "dev_macro_f1": 0.6, "dev_average_precision": None}
        for epoch in (1, 2)
    ]
    loss, dev = draw_training_curve(history, best_epoch=2).axes
    assert loss.lines[0].get_xydata().tolist() == [[1, 1.0], [2, 0.5]]
    assert [line.get_label() for line in dev.lines] == ["accuracy", "macro F1", "kept: epoch 2"]
