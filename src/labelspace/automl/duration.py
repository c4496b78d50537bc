"""How long a recipe takes, from the first job to the published model."""

from dataclasses import dataclass

from labelspace.automl import encoders
from labelspace.automl.recipe import Recipe, Request
from labelspace.automl.workload import Speed, Workload
from labelspace.methods import registry
from labelspace.scheduling import sizing
from labelspace.scheduling.machine import MAX_THREADS

SECONDS_PER_JOB = 3
"""The time to start a job and to score its result, on the core that `Method.seconds` assumes."""
JOBS_BESIDES_TRAINING = 3
SECONDS_TO_LOAD_ENCODER = 0.5
REFIT_SHARE_OF_SEARCH = 0.25
"""A method that has searched its settings is fitted only once when it is trained again."""


@dataclass(frozen=True)
class Duration:
    """A recipe's estimated time. Seconds are those of the core that `Method.seconds` assumes."""

    recipe: Recipe
    workload: Workload
    request: Request
    gpu: bool

    def _tokens(self, name: str, more_texts: int = 0) -> float:
        """The tokens that a method reads of its training texts, and of so many more."""
        recipe, workload = self.recipe, self.workload
        specs = registry.method(name).model.featurizers(recipe.settings(name))
        share = min((spec.share_of_train for spec in specs), default=1)
        limit = min((spec.token_limit or sizing.LONGEST_TEXT for spec in specs), default=1)
        return (workload.sampled(share) + more_texts) * workload.tokens_per_text(limit)

    def _encoding_seconds(self) -> float:
        held_out = self.workload.valid + self.workload.test
        tokens = {
            encoder: self._tokens(name, held_out)
            for name, encoder in self.recipe.encoders.items()
            if self.recipe.traits(name).encoder == "frozen"
        }
        work = sum(encoder.cost * count for encoder, count in tokens.items())
        return sizing.ENCODING_SECONDS_PER_TOKEN * work

    def _training_seconds(self, name: str) -> float:
        """The time to train one method once."""
        recipe, traits = self.recipe, self.recipe.traits(name)
        model, tokens = registry.method(name).model, self._tokens(name)
        seconds = model.seconds(recipe.settings(name), tokens, self.workload.labels)
        if encoder := recipe.encoders.get(name):
            is_tuned = traits.encoder == "finetune"
            seconds *= encoder.cost if is_tuned else encoder.width / encoders.SMALL.width
            seconds += SECONDS_TO_LOAD_ENCODER * encoder.cost
        return seconds / (sizing.GPU_AS_CORES if self.gpu and traits.network else 1)

    def minutes(self, speed: Speed) -> float:
        """The time from start to finish, on a machine of this speed."""
        recipe, request, cores = self.recipe, self.request, speed.cores
        encoding = self._encoding_seconds()
        encoding /= sizing.GPU_AS_CORES if self.gpu else min(cores, MAX_THREADS) ** 0.9

        once = {name: self._training_seconds(name) for name in recipe.entries}
        jobs = [SECONDS_PER_JOB + (1 + (recipe.folds or 0)) * each for each in once.values()]
        training = max(*jobs, request.seeds * sum(jobs) / cores)
        members = [member for name in once for member in recipe.traits(name).members]
        refit = sum(
            once[name] * (1 if recipe.traits(name).network else REFIT_SHARE_OF_SEARCH)
            for name in once.keys() & (members or once)
            if recipe.settings(name).trains_again()
        )
        refits = {"none": 0, "valid": 1, "all": 2 / min(cores, 2)}[request.refit]
        others = SECONDS_PER_JOB * JOBS_BESIDES_TRAINING + refits * (SECONDS_PER_JOB + refit)
        slowness = speed.seconds_per_token / sizing.ENCODING_SECONDS_PER_TOKEN
        return float(slowness * (encoding + training + others) / 60)
