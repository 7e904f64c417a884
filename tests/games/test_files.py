"""Game files, Stable Retro's folders and states, zips and patches: good, bad and made up."""

import gzip
import io
import json
import random
import struct
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from mario import MarioError
from mario.envs.make import find_tasks, modules_of
from mario.envs.nes import loading
from mario.envs.nes.formulas import Variables
from mario.nes import fceumm
from mario.nes.console import Button
from mario.nes.native import NativeConsole
from mario.nes.rom import read_rom


def make(game=None, rom="walker.nes", **arguments):
    env = gymnasium.make("mario:Nes-v0", rom=rom, game=game, **arguments).unwrapped
    env.reset()
    return env


def computed(formula, variables, frames):
    """`frames` has the bytes from address 0 on, for each frame."""
    memory = np.array(frames)[:, list(variables.addresses)].T[..., None]
    return np.broadcast_to(formula(variables.read(memory)), (len(frames), 1))[:, 0].tolist()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("256 * ram[1] + ram[0]", [517, 521, 258]),
        ("change(ram[0])", [0, 4, -7]),
        ("rise(ram[0]) - 2 * fall(ram[1])", [0, 4, -2]),
        ("before(ram[0]) if ram[1] == 1 else -1", [-1, -1, 9]),
        ("2 < ram[0] <= 5 or not ram[1] & 2", [1, 0, 1]),
        ("(ram[0] > 4) + (ram[1] > 1)\n - max(ram[0] // 4, 1) / 2", [1.5, 1, -0.5]),
    ],
)
def test_a_formula_computes(text, values):
    variables = Variables()
    assert computed(variables.parse(text), variables, [[5, 2], [9, 2], [2, 1]]) == values


@pytest.mark.parametrize(
    ("kind", "value"),
    [("|u1", 0x92), ("|i1", -110), ("<u2", 0x3492), (">i2", -0x6DCC), (">d2", 9234), ("<n3", 542)],
)
def test_a_number_is_read_as_its_type_says(kind, value):
    variables = Variables()
    assert computed(variables.number(0, kind), variables, [[0x92, 0x34, 0x05]]) == [value]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("reward = ", "not valid TOML"),
        ('rewards = "1"', "unknown key 'rewards'. The nearest valid one is 'reward'"),
        ("version = 2", "version 1 only"),
        ("reward = 1", r"Expected `str \| null`, got `int` - at `\$.reward`"),
        (
            'reward = "scor"\n[variables]\nscore = 1',
            "reward: .*no variable scor .*nearest is score",
        ),
        ('[variables]\nscore = 1\nreward = "score"', r"Move it above \[variables\]"),
        ('clear = "ram[1] = 2"', "clear: .* is not a formula"),
        ("reward = \"open('x', 'w')\"", "a formula can't have open"),
        ('reward = "rise(v)"\n[variables]\nv = "change(ram[1])"', "looks back a frame itself"),
        ('reward = "ram[1] / 2 & 1"', "bits of a fraction"),
        (f'reward = "{"-" * 1900}1"', "nested too deeply|not a formula"),
        ("[variables]\nx = 0x2002", "variables.x: 0x2002 is not in RAM"),
        ('[variables]\nx = { address = 1, type = "u1" }', "'u1' is not a type"),
        ('actions = ["right+jump"]', "actions: there is no button 'jump'"),
        ('opening = ["start"]', "not buttons and frames"),
        ('opening = ["start 999999999"]', "may have 36,000 frames"),
        ("#" * (1 << 20) + "\n", "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_game_file_gets_one_line_with_its_fault(walker, text, message):
    Path("bad.toml").write_text(text)
    with pytest.raises(MarioError, match=rf"^bad\.toml.*({message}).*$"):
        make("bad.toml")


def test_dividing_by_zero_is_an_error_and_not_a_reward(walker):
    Path("bad.toml").write_text('reward = "1 / ram[0x11]"')
    with pytest.raises(MarioError, match=r"bad\.toml divides by zero"):
        make("bad.toml").step(0)


def test_the_shipped_games_are_whole_and_refuse_another_rom(walker):
    for name in "smb3", "tetris":
        assert loading.describe(name).reward and loading.describe(name).opening
        with pytest.raises(MarioError, match=f"another game or release than .*{name}.toml is for"):
            make(name)


def fceumm_state(**more):
    """The walker at x 20, waiting for its next frame."""
    rom = Path("walker.nes").read_bytes()
    idle = 0xC000 + rom[16:].index(b"\x8d\x01\x20") + 3
    sizes = {"NTAR": 0x800, "PRAM": 32, "SPRA": 256, "PSG": 16, "RADD": 2, "TADD": 2}
    sizes |= dict.fromkeys(["ICou", "5SIZ", "LEN0", "LEN1", "LEN2", "LEN3"], 4)
    small = "A X Y S P XOFF VTGL VBUF KOOK ENCH IQFM 5FMT RWDA 5ADL 5SZL"
    chunks = {tag: bytes(size) for tag, size in (sizes | dict.fromkeys(small.split(), 1)).items()}
    chunks["RAM"] = (bytes(0x11) + bytes([20, 0, 3])).ljust(0x800, b"\0")
    chunks["WRAM"] = bytes([4, 2]).ljust(0x2000, b"\0")
    chunks |= {"PC": idle.to_bytes(2, "little"), "P": b"\x24", "PPUR": b"\x80\x14\0\0"} | more
    body = b"".join(
        struct.pack("<4sI", tag.encode(), len(data)) + data for tag, data in chunks.items()
    )
    return b"FCS\xff".ljust(16, b"\0") + struct.pack("<BI", 1, len(body)) + body


@pytest.fixture
def integration(walker):
    (folder := Path("Walker-Nes-v0")).mkdir()
    info = {
        "x pos": {"address": 0x11, "type": "|u1"},
        "lives": {"address": 0x13, "type": "|i1", "mask": 7},
        "score": {"address": 0x6000, "type": ">n2"},
    }
    low = {"lives": {"op": "less-than", "reference": 3}, "score": {"op": "nonzero"}}
    scenario = {
        "reward": {
            "variables": {"x pos": {"reward": 0.5}, "lives": {"penalty": 100}},
            "time": {"reward": -2},
        },
        "done": {"nodes": {"lost": {"condition": "all", "variables": low}}},
    }
    files = {"data": {"info": info}, "scenario": scenario, "metadata": {"default_state": "Level1"}}
    for name, contents in files.items():
        (folder / f"{name}.json").write_text(json.dumps(contents))
    (folder / "rom.sha").write_text(read_rom(walker).sha1 + "\n")
    (folder / "Level1.state").write_bytes(gzip.compress(fceumm_state()))
    (folder / "Level2.state").write_bytes(gzip.compress(fceumm_state(WRAM=bytes(0x2000))))
    return folder


def test_a_folder_of_stable_retros_gives_the_start_the_reward_and_the_end(integration):
    env, right = make(integration), 6
    assert env.reset()[1] == {"x pos": 20, "lives": 3, "score": 42}
    steps = [env.step(right)[1:3] for _ in range(38)]
    assert steps == [(1 - 2, False)] * 37 + [(1 - 2 - 100, True)]
    for other in make(integration, state="Level2"), make(integration / "Level2.state"):
        assert not any(other.step(right)[2] for _ in range(50))  # since its score is 0


def test_a_scenarios_actions_are_numbered_as_stable_retro_numbers_them(integration):
    groups = [[["A"], ["B"], ["START"], []], [[], ["DOWN"], ["UP"]]]
    (integration / "scenario.json").write_text(json.dumps({"actions": groups}))
    expected = [
        first | second
        for second in (Button.NONE, Button.B, Button.START, Button.A)
        for first in (Button.NONE, Button.UP, Button.DOWN)
    ]
    assert list(loading.describe(integration).actions) == expected


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        (
            "scenario.json",
            b'{"reward": {"script": "lua:pay"}, "scripts": ["a.lua"]}',
            "needs Lua.*'lua:pay' of 'a.lua'",
        ),
        (
            "scenario.json",
            b'{"done": {"variables": {"hp": {}}}}',
            "'hp', which its data.json lacks",
        ),
        ("scenario.json", b'{"done": {"variables": {"lives": {"op": "nil"}}}}', "Unknown op 'nil'"),
        ("data.json", b'{"info": {"x": {"address": 1}}}', "missing required field `type`"),
        ("rom.sha", b"1234", "another game or release"),
        ("Level1.state", b"", "not a state from mario play, or from Stable Retro"),
        ("Level1.state", gzip.compress(b"FCS" + bytes(2 << 20)), "cut short, or too long"),
        ("Level1.state", b"FCS".ljust(16) + b"\x01\xff\xff\xff\xff", "cut short"),
    ],
    ids=range(8),
)
def test_a_bad_folder_gets_one_line_with_its_fault(integration, name, contents, message):
    (integration / name).write_bytes(contents)
    with pytest.raises(MarioError, match=f"^(?=.*Walker-Nes-v0).*{message}.*$"):
        make(integration)


MMC3 = {"CMD": b"\x46", "A000": b"\0", "IRQL": b"\0", "IRQA": b"\0", "IRQR": b"\0", "IRQC": b"\0"}


@pytest.mark.parametrize(
    ("mapper", "chunks", "banks"),
    [
        (1, {"DREG": bytes([0x08, 0, 0, 5]), "BFFR": b"\x03", "BFRS": b"\x02"}, [0, 1, 10, 11]),
        (2, {"LATC": b"\x03"}, [6, 7, 14, 15]),
        (4, {"REGS": bytes([0, 2, 4, 5, 6, 7, 9, 3]), **MMC3}, [14, 3, 9, 15]),
        (7, {"LATC": b"\x12"}, [8, 9, 10, 11]),
    ],
)
def test_a_state_of_fceumms_restores_the_mappers_banks(walker, mapper, chunks, banks):
    program = b"".join(bytes([bank]) * 0x2000 for bank in range(16))
    Path("banks.nes").write_bytes(b"NES\x1a\x08\0" + bytes([mapper << 4]) + bytes(9) + program)
    console = NativeConsole(rom := read_rom(Path("banks.nes")), 1)
    console.load(0, fceumm.read_state(fceumm_state(**chunks), rom))
    assert list(console.read(0, 0x8000, 0x8000)[::0x2000]) == banks


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def three_lives_made_nine(rom):
    """With a run of one byte as well, over the last of the patterns."""
    lives, last = rom.index(b"\xa9\x03") + 1, len(rom) - 4
    return b"PATCH" + lives.to_bytes(3) + b"\0\x01\x09" + last.to_bytes(3) + b"\0\0\0\x04\x07EOF"


def test_a_zipped_rom_and_a_nes_2_header_give_the_same_cartridge(walker):
    data = walker.read_bytes()
    files = {"Walker (W).NES": data, "__MACOSX/._Walker (W).NES": b"?", "readme.txt": b"!"}
    Path("walker.zip").write_bytes(zipped(files))
    Path("new.nes").write_bytes(data[:7] + b"\x08\0\0\x07\0\0\0\0\x01" + data[16:])
    for name in "walker.zip", "new.nes":
        env = make(rom=name, skip=10)
        assert env.clone_state().rom == read_rom(walker).sha1
        env.step(0)
        assert env.read(0x13) == b"\x03"


def test_a_patch_is_named_in_the_game_file_or_has_the_roms_name(game_file, walker):
    Path("hack.ips").write_bytes(three_lives_made_nine(walker.read_bytes()))
    assert read_rom(walker, patch=Path("hack.ips")).data[-5:] == b"\0\x07\x07\x07\x07"
    Path("hack.toml").write_text('patch = "hack.ips"\n' + game_file.read_text())
    lives = [make(game_file), make("hack.toml"), make(game_file, patch="hack.ips")]
    Path("hack.ips").rename("walker.ips")
    assert [env.reset()[1]["lives"] for env in [*lives, make(game_file)]] == [3, 9, 9, 9]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:6] + b"\x50" + data[7:], "it uses mapper 5"),
        (lambda data: data[:9000], "cut short"),
        (lambda data: data + bytes(4 << 20), "over 4 MB"),
        (lambda data: zipped({"a.nes": data + bytes(40 << 20)}), "over 4 MB"),
        (lambda data: zipped({"a.nes": data, "b.nes": data}), "one .nes file, and it holds 2"),
        (lambda data: zipped({"a.nes": data})[:-30], "zip that is damaged"),
    ],
)
def test_a_bad_rom_gets_one_line_with_its_fault(walker, damage, message):
    walker.write_bytes(damage(walker.read_bytes()))
    with pytest.raises(MarioError, match=rf"^walker\.nes can't be played: .*{message}[^.]*\.$"):
        make()


def test_a_roms_name_may_have_commas_and_colons(game_file, walker):
    walker.rename(name := "Walker, The: Part 2 (USA, Europe).nes")
    (task,) = find_tasks(f"{name}@rules.toml")
    assert task.file_stem == "nes_walker_the_part_2_usa_europe_rules"
    assert not modules_of(task.name)


def mangled(data, generator):
    data = bytearray(data)
    for _ in range(generator.choice([1, 1, 3, 10])):
        near_an_end = generator.randrange(-120, 120) % len(data)
        at = generator.choice([near_an_end, generator.randrange(len(data))])
        other = generator.choice([generator.randrange(256), generator.choice(data), 0, 255])
        data[at : at + generator.choice([0, 1, 1, 1, 1, 2])] = [other]
    return bytes(data[: generator.randrange(len(data))] if generator.random() < 0.1 else data)


def test_mangled_files_are_played_or_refused_in_one_line(game_file, integration, pytestconfig):
    rom = Path("walker.nes").read_bytes()
    Path("walker.zip").write_bytes(zipped({"walker.nes": rom}))
    Path("hack.ips").write_bytes(three_lives_made_nine(rom))
    Path("ours.state").write_bytes(make(game_file).clone_state().to_bytes())
    (integration / "Level1.state").write_bytes(fceumm_state())
    uses = {path: {"game": integration} for path in sorted(integration.iterdir())}
    uses |= {Path(f"walker.{kind}"): {"rom": f"walker.{kind}"} for kind in ("nes", "zip")}
    uses |= {Path("hack.ips"): {"patch": "hack.ips"}, Path("ours.state"): {"game": "ours.state"}}
    generator, refused = random.Random(0), 0
    for path, arguments in (uses | {game_file: {"game": game_file}}).items():
        clean = path.read_bytes()
        for _ in range(pytestconfig.getoption("--manglings")):
            path.write_bytes(mangled(clean, generator))
            try:
                make(**arguments, skip=3).step(1)
            except MarioError as error:
                assert "\n" not in str(error)
                refused += 1
        path.write_bytes(clean)
    assert refused
