"""The records of a finished wave, to be edited and then validated or concluded."""

import copy
import json
import shutil

import pytest

from review_wave.errors import ReviewWaveError
from review_wave.spec.adapter import validate
from review_wave.workflow.decisions import conclude_now

MANIFEST = "specialist-manifest.json"


class Held:
    """A copy of the wave, whose records are bound again after each edit."""

    def __init__(self, original, folder):
        self.wave = wave = copy.deepcopy(original)
        wave.folder = self.folder = shutil.copytree(original.folder, folder)
        wave.path = folder / "plan.json"
        self.evidence = json.loads(wave.read("out/evidence.json"))
        self.first, self.node = self.evidence["nodes"]

    def answer(self):
        return json.loads(self.wave.read(f"out/{self.node['output_path']}"))

    def set_answer(self, answer, node=None):
        node = node or self.node
        node["output_sha256"] = self.wave.write(f"out/{node['output_path']}", answer)

    def replan(self):
        self.evidence["plan_sha256"] = self.wave.save()

    def save(self):
        self.wave.write("out/evidence.json", self.evidence)

    def validate(self):
        self.save()
        return validate(self.wave.path, self.folder / "out/evidence.json")

    def conclude(self, manifest=None):
        self.save()
        if manifest:
            self.wave.write(MANIFEST, manifest)
        return conclude_now(self.folder)[1]

    def manifest(self):
        self.save()
        return self.wave.manifest()


def refused(action, *args):
    with pytest.raises(ReviewWaveError) as caught:
        action(*args)
    return f"{caught.value.code}: {caught.value.message}"
