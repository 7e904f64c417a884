import numpy as np
import pytest

from mario import MarioError
from mario.envs.smb.vector import MarioVectorEnv
from mario.nes import rom

RESET_CODE = 16  # the program's first byte is also its first instruction


def patched(data, offset, new):
    return data[:offset] + new + data[offset + len(new) :]


def hacked(data):
    """A cartridge that no SHA-1 names."""
    return patched(data, 40_000, b"\x55\xaa")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "no iNES header"),
        (lambda data: data[:20_000], "cut short: 20000 bytes of 40976"),
        (lambda data: patched(hacked(data), 6, b"\x41"), "not like that of Super Mario Bros"),
        (lambda data: patched(hacked(data), 4, b"\x00"), "header does not describe"),
        (lambda data: patched(hacked(data), 6, b"\x00"), "says horizontal mirroring"),
        (lambda data: patched(data, RESET_CODE, b"\x02"), r"halts the processor at \$8000"),
        (lambda data: patched(data, RESET_CODE, b"\x4c\x00\x80"), "does not behave like"),
    ],
)
def test_a_bad_rom_is_refused_with_its_fault(tmp_path, damage, message):
    path = tmp_path / "bad.nes"
    path.write_bytes(damage(rom.load_rom().data))
    with pytest.raises(MarioError, match=f"bad.nes can't be played: .*{message}"):
        MarioVectorEnv(1, rom=path)


def test_a_missing_rom_is_named():
    with pytest.raises(MarioError, match=r"gone\.nes can't be played: No such file"):
        rom.load_rom("gone.nes")


def test_a_changed_byte_is_an_error_in_the_installed_rom_and_a_warning_in_another(
    tmp_path, monkeypatch, caplog
):
    path = tmp_path / "changed.nes"
    path.write_bytes(hacked(rom.load_rom().data))
    rom.load_rom(path)
    assert "another release of the game, or a damaged copy" in caplog.text
    monkeypatch.setattr(rom, "installed_rom", lambda name: path)
    with pytest.raises(MarioError, match="SHA-1"):
        rom.load_rom()


def signed_and_titled(data):
    return patched(data, 7, b"DiskDude!") + b"Super Mario Bros.".ljust(128, b"\xff")


def test_a_signature_in_the_header_and_a_title_after_the_data_are_passed_over(tmp_path):
    clean = hacked(rom.load_rom().data)
    (path := tmp_path / "old.nes").write_bytes(signed_and_titled(clean))
    assert rom.load_rom(path).data == clean


@pytest.mark.parametrize("emulator", ["native", "nes-py"])
def test_a_known_cartridge_plays_the_same_whatever_its_header_says(tmp_path, caplog, emulator):
    unmirrored = patched(rom.load_rom().data, 6, b"\x00")
    (path := tmp_path / "old.nes").write_bytes(signed_and_titled(unmirrored))
    pictures = []
    for file in None, path:
        env = MarioVectorEnv(1, rom=file, emulator=emulator, skip=4)
        env.reset(seed=0)
        pictures.append([env.step([3])[0] for _ in range(20)])
    assert np.array_equal(*pictures) and not caplog.text
