import json

from review_wave.debate.log import Log
from support.credentials import github_token, key_lines


def test_events_are_masked_and_stay_json(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    key, log = key_lines(), Log("one")
    output = "\n".join([f'"{github_token()}" \\ é', *key, "db://a:Zq81hhTw@h"])
    log.add("item.completed", item={"outputs": [output], "exit_code": 0})
    item = json.loads(log.path.read_text())["item"]
    lines = item["outputs"][0].split("\n")
    assert lines[0] == '"[masked github-token]" \\ é' and item["exit_code"] == 0
    assert set(lines[2:-2]) == {"[masked private-key]"} and "Zq81" not in lines[-1]
