import numpy as np
import pytest

from kerasplaus import KerasplausError
from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.training.checkpoints import CHECKPOINT, Progress, load_checkpoint, save_checkpoint


@pytest.mark.parametrize("bit", [1, 64])
def test_with_any_one_bit_wrong_a_checkpoint_is_whole_or_refused(tmp_path, bit):
    arrays = [np.arange(3.0), np.ones((2, 2), np.float32)]
    save_checkpoint(Progress({"units": 2}, [{"epoch": 1}], arrays, arrays[::-1]), Vocabulary(["a"]), tmp_path)
    whole, refused = (tmp_path / CHECKPOINT).read_bytes(), 0
    for place in range(len(whole)):
        (tmp_path / CHECKPOINT).write_bytes(whole[:place] + bytes([whole[place] ^ bit]) + whole[place + 1 :])
        try:
            found = load_checkpoint(tmp_path)
        except KerasplausError as error:
            assert "damaged" in str(error)
            refused += 1
        else:
            np.testing.assert_equal([found.run, found.state, found.best], [{"units": 2}, arrays, arrays[::-1]])
    assert refused > len(whole) / 2
