"""How long a recipe takes, from the first job to the published model."""

from dataclasses import dataclass

from labelspace.automl import encoders
from labelspace.automl.recipe import Recipe, Request
from labelspace.automl.workload import Speed, Workload
from labelspace.methods import registry
from labelspace.model import fitting
from labelspace.scheduling import sizing
from labelspace.scheduling.machine import MAX_THREADS

SECONDS_PER_JOB = 6
"""The time to start a job and to score its result, on the core that `Method.seconds` assumes."""
JOBS_BESIDES_TRAINING = 4
SECONDS_TO_LOAD_ENCODER = 0.5
REFIT_SHARE_OF_SEARCH = 0.5
"""A method that has searched its settings is fitted only once when it is trained again."""


@dataclass(frozen=True)
class Duration:
    """A recipe's estimated time. Seconds are those of the core that `Method.seconds` assumes."""

    recipe: Recipe
    workload: Workload
    request: Request
    gpu: bool

    def _reads(self, name: str) -> tuple[float, float]:
        """The number of training texts that a method reads, and its tokens per text."""
        settings = self.recipe.settings(name)
        specs = registry.method(name).model.featurizers(settings)
        share = fitting.share_of_train(name, settings)
        limit = min((spec.token_limit or sizing.LONGEST_TEXT for spec in specs), default=1)
        return self.workload.sampled(share), self.workload.tokens_per_text(limit)

    def encoding_minutes(self, cores: int) -> float:
        """The time that the frozen encoders take on so many of those cores, or on a GPU."""
        held_out = self.workload.valid + self.workload.test
        reads = {
            encoder: self._reads(name)
            for name, encoder in self.recipe.encoders.items()
            if self.recipe.traits(name).encoder == "frozen"
        }
        work = sum(each.cost * (n + held_out) * length for each, (n, length) in reads.items())
        speed = sizing.GPU_AS_CORES if self.gpu else min(cores, MAX_THREADS) ** 0.9
        return float(sizing.ENCODING_SECONDS_PER_TOKEN * work / speed / 60)

    def _training_seconds(self, name: str) -> float:
        """The time to train one method once."""
        recipe, traits = self.recipe, self.recipe.traits(name)
        model, settings = registry.method(name).model, recipe.settings(name)
        (texts, length), labels = self._reads(name), self.workload.labels
        seconds = model.seconds(settings, texts * length, labels)
        seconds += model.text_seconds(settings, texts, labels)
        if encoder := recipe.encoders.get(name):
            is_tuned = traits.encoder == "finetune"
            seconds *= encoder.cost if is_tuned else encoder.width / encoders.SMALL.width
            seconds += SECONDS_TO_LOAD_ENCODER * encoder.cost
        return seconds / (sizing.GPU_AS_CORES if self.gpu and traits.network else 1)

    def minutes(self, speed: Speed) -> float:
        """The time from start to finish, on a machine of this speed."""
        recipe, request, cores = self.recipe, self.request, speed.cores
        once = {name: self._training_seconds(name) for name in recipe.entries}
        jobs = [SECONDS_PER_JOB + (1 + (recipe.folds or 0)) * each for each in once.values()]
        training = max(*jobs, request.seeds * sum(jobs) / cores)
        members = [member for name in once for member in recipe.traits(name).members]
        refit = sum(
            once[name] * (1 if recipe.traits(name).network else REFIT_SHARE_OF_SEARCH)
            for name in once.keys() & (members or once)
            if recipe.settings(name).trains_again()
        )
        train, valid, test = self.workload.train, self.workload.valid, self.workload.test
        added = {"none": [], "valid": [valid], "all": [valid, valid + test]}[request.refit]
        refits = [SECONDS_PER_JOB + refit * (1 + texts / max(train, 1)) for texts in added]
        others = SECONDS_PER_JOB * JOBS_BESIDES_TRAINING + max([*refits, sum(refits) / cores])
        slowness = speed.seconds_per_token / sizing.ENCODING_SECONDS_PER_TOKEN
        return float(slowness * (self.encoding_minutes(cores) + (training + others) / 60))
