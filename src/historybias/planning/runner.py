"""Running many simulated experiments, each only once."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from historybias.common.errors import InputError
from historybias.common.memory import Memory
from historybias.common.parallel import run_jobs
from historybias.planning.experiment import Experiment
from historybias.planning.progress import Progress, digest
from historybias.planning.questions import Answer, Chances, Question

_SECONDS_OF_A_LONG_RUN = 3.0
_TRIALS_OF_A_LONG_RUN = 4_000_000


class _Job(NamedTuple):
    question: Question
    experiment: Experiment
    seed: int
    runs: range


class Runner:
    """Answers one question about any experiments. `refusals` holds why the analysis turned any runs down."""

    def __init__(self, question: Question, progress: Progress, workers: int | None) -> None:
        self.question, self.progress, self.workers = question, progress, workers
        self.refusals: dict[str, str] = {}
        self._any_analysed = False
        self._started = time.perf_counter()

    def chances(self, experiments: Sequence[Experiment], runs: int) -> list[Chances]:
        """The chances in each experiment, from its first so many runs."""
        cells = [self._jobs(experiment, runs) for experiment in experiments]
        done = self.progress.answers
        waiting = {key: job for jobs in cells for key, job in jobs.items() if key not in done}
        trials = sum(
            len(job.runs) * job.experiment.participants * job.experiment.trials for job in waiting.values()
        )
        long = trials > _TRIALS_OF_A_LONG_RUN or time.perf_counter() - self._started > _SECONDS_OF_A_LONG_RUN
        outcomes = run_jobs(_run, list(waiting.values()), "Simulating experiments", self.workers, long=long)
        for answers, key in zip(outcomes, waiting, strict=True):
            self.progress.add(key, answers)
        answered = [[answer for key in jobs for answer in self._answers(key)] for jobs in cells]
        self._any_analysed |= any(map(any, answered))
        if not self._any_analysed:
            raise InputError(f"The simulated experiments cannot be analysed. {min(self.refusals.values())}")
        return list(map(self.question.chances, experiments, answered))

    def _jobs(self, experiment: Experiment, runs: int) -> dict[str, _Job]:
        simulated, seed, batch = self.question.simulated(experiment), self.progress.seed, self.question.batch
        name = digest([self.question, simulated.settings(), seed])
        parts = (range(start, min(start + batch, runs)) for start in range(0, runs, batch))
        return {
            f"{name}:{part.start}:{part.stop}": _Job(self.question, simulated, seed, part) for part in parts
        }

    def _answers(self, key: str) -> list[Answer]:
        """A run that the analysis refused has found nothing."""
        answers = self.progress.answers[key]
        self.refusals |= {f"{key}:{run}": text for run, text in enumerate(answers) if isinstance(text, str)}
        return [{} if isinstance(answer, str) else answer for answer in answers]


def run_seed(seed: int, run: int) -> int:
    """The seed of one run. All cells of a grid share these, so that their differences are less noisy."""
    return int(np.random.SeedSequence([run, seed]).generate_state(1, np.uint64)[0])


def _run(job: _Job) -> list[Answer | str]:
    answers: list[Answer | str] = []
    memory = Memory()
    for run in job.runs:
        trials = job.experiment.run(run_seed(job.seed, run))
        try:
            answers.append(job.question.answer(job.experiment, trials, memory))
        except InputError as refusal:
            answers.append(str(refusal))
    return answers
