"""The real huggingface_hub client, against a stand-in for the Hub on loopback."""

import base64
import hashlib
import json
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

import mario
from mario import MarioError
from mario.agent import checkpoint
from mario.agent.privacy import without_folders
from mario.commands.push import PushOptions, push
from mario.nes.rom import load_rom

TOKEN = "hf_good"


class StandIn(BaseHTTPRequestHandler):
    """Checkpoints and videos go through Git LFS, as on the real one."""

    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        hub.requests += 1
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.answer({"error": "Invalid credentials"}, 401)
        if hub.fault == "quota":
            return self.answer({"error": "Private repository storage limit reached"}, 403)
        if self.path == "/api/repos/create":
            hub.asked_private = json.loads(body).get("private", json.loads(body).get("visibility"))
            hub.private = bool(hub.asked_private) if hub.private is None else hub.private
            return self.answer({"url": f"{hub.url}/me/run"})
        if "/preupload/" in self.path:
            paths = [file["path"] for file in json.loads(body)["files"]]
            modes = ["lfs" if path.endswith((".pt", ".mp4")) else "regular" for path in paths]
            pairs = zip(paths, modes, strict=True)
            files = [{"path": p, "uploadMode": mode, "shouldIgnore": False} for p, mode in pairs]
            return self.answer({"files": files})
        if self.path.endswith("/objects/batch"):
            upload = {"actions": {"upload": {"href": f"{hub.url}/blob"}}}
            return self.answer({"objects": [each | upload for each in json.loads(body)["objects"]]})
        if "/commit/" in self.path:
            return None if hub.fault == "drop" else self.commit(map(json.loads, body.splitlines()))
        return self.answer({})

    def commit(self, entries):
        hub = self.server
        for kind, file in ((entry["key"], entry["value"]) for entry in entries):
            if kind == "file":
                hub.files[file["path"]] = base64.b64decode(file["content"])
            elif kind == "lfsFile":
                hub.files[file["path"]] = hub.blobs[file["oid"]]
        hub.commits += 1
        self.answer(
            {"commitUrl": f"{hub.url}/me/run/commit/{hub.commits:040}", "commitOid": "0" * 40}
        )

    def do_PUT(self):
        blob = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.blobs[hashlib.sha256(blob).hexdigest()] = blob
        self.answer({})

    def do_GET(self):
        if self.path.startswith("/api/models/me/run"):
            return self.answer({"id": "me/run", "private": self.server.private})
        if self.path.startswith("/me/closed/"):
            return self.answer({}, 403, {"X-Error-Message": "Your bandwidth is used up"})
        file = self.server.files.get(self.path.removeprefix("/me/run/resolve/main/"))
        if file is None:
            return self.answer({"error": "Entry not found"}, 404, {"X-Error-Code": "EntryNotFound"})
        tags = {
            "ETag": hashlib.sha256(file).hexdigest(),
            "X-Repo-Commit": f"{self.server.commits:040}",
        }
        return self.answer(file, headers=tags)

    do_HEAD = do_GET

    def answer(self, content, status=200, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The client reads its endpoint as it is imported, so only new processes may talk to this."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files, server.blobs, server.fault = {}, {}, None
        server.private = None  # until the repository exists
        server.commits = server.requests = 0
        settings = {"ENDPOINT": server.url, "TOKEN": TOKEN, "HOME": str(tmp_path / "hf")}
        for name, value in (
            settings | {"HUB_DISABLE_XET": "1", "HUB_DISABLE_TELEMETRY": "1"}
        ).items():
            monkeypatch.setenv(f"HF_{name}", value)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_what_is_pushed_plays_and_resumes_and_its_card_can_be_repeated(hub, run_mario):
    trained = mario.train(guide="search")
    Path("checkpoints/game.nes").write_bytes(rom := load_rom().data)
    pushed = run_mario("push", trained.checkpoint, "me/run", "--episodes", 4)
    assert pushed.returncode == 0, pushed.stderr
    assert set(hub.files) == {"policy.pt", "replay.mp4", "curve.png", "README.md"}
    assert not any(rom[16:1024] in file for file in hub.files.values())

    card = hub.files["README.md"].decode()
    assert yaml.safe_load(card.split("---")[1])["pipeline_tag"] == "reinforcement-learning"
    (command,) = (line.split() for line in card.splitlines() if "--protocol sticky" in line)
    again = json.loads(run_mario(*command[1:], "--no-video", "--json").stdout.splitlines()[-1])
    assert f"| sticky | 4 | {again['distinct']} | {again['mean_score']:.1f} |" in card

    resumed = json.loads(
        run_mario("train", "--resume", "hf://me/run", "--out", "b", "--json").stdout
    )
    assert (resumed["solved"], resumed["start_step"]) == (True, trained.steps)
    script = "import mario; print(mario.load('hf://me/run').settings.target)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1-1\n"
    assert hub.asked_private is None  # so the Hub's own default applies
    missing = run_mario("eval", "hf://me/run/gone.pt")
    assert (missing.returncode, "no such repository or file" in missing.stderr) == (1, True)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("token", "refused the token"),
        ("drop", "disconnected"),
        ("quota", "says: Private repository storage limit"),
    ],
)
def test_a_failed_upload_is_explained_and_fails_the_command_but_not_its_training(
    hub, run_mario, monkeypatch, fault, words
):
    hub.fault = fault
    monkeypatch.setenv("HF_TOKEN", "hf_bad" if fault == "token" else TOKEN)
    trained = run_mario("train", "CartPole-v1", "--steps", 512, "--push", "me/run", "--json")
    result = json.loads(trained.stdout)
    assert (trained.returncode, result["upload_failed"], result["steps"]) == (1, True, 512)
    (message,) = (line for line in trained.stderr.splitlines() if "upload" in line)
    assert "does not affect training. Nothing was uploaded to me/run" in message
    assert words in message
    assert not hub.files


def test_training_pushes_its_present_policy_at_intervals(hub, start_mario, wait_for):
    flags = "--until", "never", "--push", "me/run", "--push-every", 0.01
    process = start_mario("train", "CartPole-v1", "--save-every", 10**9, *flags)
    wait_for(lambda: hub.commits >= 2, process)
    Path("pushed.pt").write_bytes(hub.files["policy.pt"])
    assert checkpoint.read(Path("pushed.pt")).counters.steps > 0


def test_a_dry_run_writes_the_folder_and_sends_nothing(hub, run_mario, shipped):
    ended = run_mario("push", shipped, "me/run", "--dry-run", "--episodes", 1)
    assert "Nothing was sent" in ended.stdout
    written = {path.name for path in Path("checkpoints/hub/me/run").iterdir()}
    assert (written, hub.requests) == ({"policy.pt", "replay.mp4", "README.md"}, 0)


def test_a_rom_cannot_pass_for_a_checkpoint_and_no_other_readme_is_replaced(shipped):
    Path("rom.pt").write_bytes(load_rom().data)
    with pytest.raises(MarioError, match="not a PyTorch file"):
        push(PushOptions(Path("rom.pt"), "me/run", dry_run=True))
    Path("README.md").write_text("mine")
    with pytest.raises(MarioError, match="of its own"):
        push(PushOptions(shipped, "me/run", dry_run=True, out=Path()))


def test_a_dry_run_replaces_only_an_earlier_ones_policy(fixtures):
    policy = fixtures / "1b2852b" / "lstm" / "cartpole_v1.pt"
    options = PushOptions(policy, "me/run", episodes=1, dry_run=True, out=Path("out"))
    assert push(options) == push(options)
    Path("out/README.md").unlink()
    with pytest.raises(MarioError, match=r"out has a policy\.pt of its own"):
        push(options)


@pytest.mark.parametrize("name", ["me/a--b", "me/a..b", "me/run.git", "me/run-"])
def test_a_name_that_the_client_would_refuse_is_refused_before_training(name):
    with pytest.raises(MarioError, match="can't be a repository on the Hub"):
        mario.train("CartPole-v1", steps=0, push=name)
    assert not Path("checkpoints").exists()


def test_an_address_may_name_a_revision_and_a_refusal_gives_the_hubs_reason(hub):
    hub.files = {"/me/run/resolve/v1/policy.pt": b"v1", "/me/run/resolve/refs%2Fpr%2F2/b.pt": b"pr"}
    script = """from pathlib import Path
from mario.agent.hub import localised
for address in "me/run@v1", "me/run@refs/pr/2/b.pt", "me/closed":
    print(localised(Path("hf://" + address)).read_text())"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.stdout.split() == ["v1", "pr"]
    assert ended.stderr.endswith("the Hub forbids it, and says: Your bandwidth is used up\n")


@pytest.mark.parametrize("already_public", [True, False])
def test_private_never_publishes(hub, run_mario, already_public):
    hub.private = False if already_public else None
    trained = run_mario(
        "train", "users_tasks:Rooms-v0", "--steps", 8, "--push", "me/run", "--private"
    )
    assert ("it is public, and --private was given" in trained.stderr) == already_public
    assert already_public or b"--allow-import=users_tasks" in hub.files["README.md"]
    assert (bool(hub.files), bool(hub.blobs), hub.private) == (not already_public,) * 3


def test_what_is_uploaded_names_no_folder_of_the_users(tmp_path, shipped, monkeypatch):
    (private := tmp_path / "alice").mkdir()
    (private / "game.nes").write_bytes(load_rom().data)
    shutil.copy(shipped, private / "start.pt")
    (level := private / "mine.txt").write_text("-" * 20 + "\n" + "X" * 20)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    flags = {"rom": private / "game.nes", "resume": private / "start.pt", "guide": "none"}
    flags |= {
        "held_out": f"1-2,{shutil.copy(level, private / 'other.txt')}",
        "steps": 0,
        "out": "run",
    }
    flags |= {"settings": {"evaluation.held_out_episodes": 1, "evaluation.confirming_episodes": 1}}
    mario.train(str(level), **flags)
    (latest,) = (path for path in Path("run").glob("*.pt") if "clear" not in path.name)
    assert b"alice" in latest.read_bytes()

    folder = push(PushOptions(latest, "me/run", episodes=1, dry_run=True)).folder
    assert not [path.name for path in folder.iterdir() if b"alice" in path.read_bytes()]
    shared = checkpoint.read(folder / "policy.pt")
    assert (shared.settings.target, shared.settings.held_out) == (
        "mine.txt",
        ("1-2", "other.txt"),
    )
    assert shared.history[-1].flags["resume"] == "start.pt"
    shutil.copy(level, "mine.txt")
    assert mario.evaluate(folder / "policy.pt", no_video=True).target == "mine.txt"


@pytest.mark.parametrize(
    ("given", "published"),
    [
        ("C:\\Users\\alice\\game.nes", "game.nes"),
        ("\\\\server\\alice\\game.nes", "game.nes"),
        ("~alice/runs/a.pt", "a.pt"),
        ("lost:/home/alice/a.txt", "lost:a.txt"),
        ("1-1, /home/alice/my levels/", "1-1,my levels/"),
        (str(Path.home()), "~"),
        *((kept, kept) for kept in ("ALE/Pong-v5", "hf:/me/run", "checkpoints/shipped", "a:b")),
    ],
)
def test_only_absolute_paths_are_cut_for_publishing(shipped, given, published):
    stored = replace(checkpoint.read(shipped), state={"paths": [given]})
    assert without_folders(stored).state == {"paths": [published]}
