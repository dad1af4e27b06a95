"""The examiner practises on its own answers, as it will meet them in use.

A box stays for four steps. Its poses are first the finder's, or true ones disturbed;
then as the examiner moved them; then the neighbours that it expects; then those moved.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from e2efold.cryoem.reader.examiner import Verdict
from e2efold.cryoem.reader.poses import poses_from, squared_up
from e2efold.cryoem.reader.weights import MapReader
from e2efold.cryoem.sightings import PARTNER
from e2efold.training.maps.lessons import (
    Lesson,
    Truth,
    central,
    examiner_losses,
    finder_losses,
)
from e2efold.training.maps.scenes import Scenes

POSES_PER_BOX = 80
STEPS_PER_BOX = 4
STEP_TO_NEIGHBOURS = 2
DISTURBANCE = (1.2, 0.4, 0.4)
"""Of a true pose's place in Å and of its axes, at most: as wrong as the finder is."""


@dataclass
class Exercise:
    """A box, and the poses that the examiner is to judge next."""

    lesson: Lesson
    poses: Tensor
    unprompted: bool
    age: int = 0


class Practice:
    """Gives the losses of one step after another."""

    def __init__(self, reader: MapReader, scenes: Scenes, boxes: int) -> None:
        self.reader, self.scenes, self.boxes = reader, scenes, boxes
        self.exercises: list[Exercise] = []

    def losses(
        self, rng: np.random.Generator, resolution: float | None = None
    ) -> dict[str, Tensor]:
        """Add `boxes` new boxes, half of them for the finder too, and take a step."""
        device = self.reader.examiner.head.weight.device
        new = [
            Lesson.draw(self.scenes, rng, device, resolution) for _ in range(self.boxes)
        ]
        searched, given = new[::2], new[1::2]
        losses, proposed = finder_losses(self.reader.finder, searched, POSES_PER_BOX)
        self.exercises = [own for own in self.exercises if own.age < STEPS_PER_BOX]
        self.exercises += [
            Exercise(lesson, poses, unprompted=True)
            for lesson, poses in zip(searched, proposed, strict=True)
        ]
        self.exercises += [Exercise(own, _disturbed(own), False) for own in given]

        exercises = self.exercises
        poses = torch.cat([own.poses for own in exercises])
        views = [own.lesson.viewpoints.views(own.poses) for own in exercises]
        truth = Truth.joined([own.lesson.truth.nearest(own.poses) for own in exercises])
        unprompted = torch.tensor([own.unprompted for own in exercises], device=device)
        verdict = self.reader.examiner(torch.cat(views))
        losses |= examiner_losses(
            verdict, poses, truth, unprompted.repeat_interleave(POSES_PER_BOX)
        )
        self._advance(poses, verdict)
        return losses

    @torch.no_grad()
    def _advance(self, poses: Tensor, verdict: Verdict) -> None:
        moved = poses_from(poses, verdict.own.likeliest())
        chances = (
            verdict.has.sigmoid()[..., None] * verdict.neighbours.log_weights.exp()
        )
        drawn = torch.multinomial(chances.flatten(1).sqrt() + 1e-6, 1)[:, 0]
        guesses = verdict.neighbours.centres.flatten(1, 2)
        expected = poses_from(
            poses, squared_up(guesses[torch.arange(len(poses)), drawn])
        )
        expected = expected.where(central(expected, 5)[:, None, None], moved)
        for index, exercise in enumerate(self.exercises):
            exercise.age += 1
            onwards = exercise.age == STEP_TO_NEIGHBOURS
            own = slice(index * POSES_PER_BOX, (index + 1) * POSES_PER_BOX)
            exercise.poses = (expected if onwards else moved)[own]
            exercise.unprompted |= onwards


def _disturbed(lesson: Lesson) -> Tensor:
    """True poses, each disturbed by its own amount. Unpaired ones are drawn more."""
    truth = lesson.truth
    chances = central(truth.poses) * (3 - 2 * truth.has[:, PARTNER].float())
    scarce = int(chances.count_nonzero()) < POSES_PER_BOX
    poses = truth.poses[torch.multinomial(chances, POSES_PER_BOX, scarce)]
    amounts = 0.2 + 0.8 * torch.rand_like(poses[:, :1, :1])
    noise = torch.randn_like(poses) * poses.new_tensor(DISTURBANCE)[:, None]
    return squared_up(poses + amounts * noise)
