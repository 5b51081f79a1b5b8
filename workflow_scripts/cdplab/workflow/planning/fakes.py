"""The jobs of the attacker: learning, estimating and reprinting."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from cdplab.attacks.base import Attack, Reprint
from cdplab.config.devices import PrinterSpec
from cdplab.config.preset_files import Printer
from cdplab.evaluation.threats import ORIGINAL, OTHER_TEMPLATE, SWAPPED, TRUE_TEMPLATE
from cdplab.workflow.consistency import MAX_TRAINING_GB, attack_codes, check_memory, px_per_symbol
from cdplab.workflow.equipment import Device, Scanner
from cdplab.workflow.experiment import estimator_of
from cdplab.workflow.jobs import Job
from cdplab.workflow.planning.originals import Originals, Shard, of_fakes


@dataclass(frozen=True)
class Source:
    """Where probes come from: a printer's originals, or one attack's fakes of them."""

    printer: Device[Printer]
    attack: str = ORIGINAL
    fake_printer: Device[Printer] | None = None
    swapped: bool = False
    """The probes are the originals, and the attack's estimates stand in for their templates."""

    @property
    def reprinter(self) -> Device[Printer]:
        return self.fake_printer or self.printer

    @property
    def reprinted_on(self) -> str:
        """As the tables have it."""
        return SWAPPED if self.swapped else self.fake_printer.name if self.fake_printer else ""


@dataclass(eq=False)
class FakesPlanner:
    """Plans each attack's model, its estimates and their reprints."""

    originals: Originals
    target_model: Callable[[str, Source, Scanner], Job | None]
    """The model of the named authenticator that would score a source."""

    def sources(
        self, attack: str, printers: list[Device[Printer]], swapped: bool = False
    ) -> list[Source]:
        """Every f^{a/d} of an attack."""
        if attack == ORIGINAL or swapped:
            return [Source(printer, attack, swapped=swapped) for printer in printers]
        if attack in (TRUE_TEMPLATE, OTHER_TEMPLATE):
            return [Source(d, attack, a) for d in printers for a in self._control_printers(d)]
        reprinters = self.originals.equipment.reprinters[attack]
        return [Source(d, attack, a) for d in printers for a in reprinters.get(d.name, [])]

    @cache
    def probes(self, source: Source, scanner: Scanner, shard: Shard) -> Job | None:
        """The verifier's scans of `source`, or None if real data has none in this shard."""
        originals, attack, printer = self.originals, source.attack, source.printer
        tuning = None
        if attack == ORIGINAL or source.swapped:
            return originals.scans(printer, scanner, "verifier", shard)
        if attack == TRUE_TEMPLATE:
            patterns: Job | None = originals.templates(shard)
        elif attack == OTHER_TEMPLATE:
            patterns = originals.templates(shard, OTHER_TEMPLATE)
        elif attack not in originals.spec.attacks:
            return originals.real_fakes((attack, printer.name, source.reprinter.name), shard)
        else:
            patterns = self.estimates(source, scanner, shard)
            spec = originals.spec.attacks[attack]
            if isinstance(spec, Reprint) and spec.has("printer_settings"):
                tuning = _as_computed(spec), self.model(source, scanner)
        if patterns is None:
            return None
        names = [attack, f"{source.reprinter.name}-from-{printer.name}"]
        return originals.printed(
            names,
            of_fakes(attack, printer.name, source.reprinter.name, scanner.name),
            patterns,
            printer,
            source.reprinter,
            scanner,
            "verifier",
            shard,
            tuning,
        )

    @cache
    def estimates(self, source: Source, scanner: Scanner, shard: Shard) -> Job | None:
        """The attack is handed scans alone: it has no path to the templates it estimates."""
        spec = self.originals.spec.attacks[source.attack]
        if isinstance(spec, Reprint) and not spec.has("estimate"):
            return self.estimates(replace(source, attack=spec.estimator), scanner, shard)
        names, model = self._names(source, scanner), self.model(source, scanner)
        if not (scans := self._scans(source, shard)):
            return None
        return self.originals.job(
            "estimate_templates",
            names,
            shard,
            spec,
            labels=self._labels("estimates", source, scanner),
            spec=_as_computed(spec),
            seed=self.originals.seed("estimate", *names),
            model=model,
            scans=scans,
        )

    @cache
    def model(self, source: Source, scanner: Scanner) -> Job | None:
        originals, name = self.originals, source.attack
        # With real data, a model for simulated prints has to learn from simulated prints.
        if source.swapped and not originals.spec.data:
            return self.model(replace(source, swapped=False), scanner)
        spec = originals.spec.attacks[name]
        if not spec.learns():
            return None
        training_codes, validation_codes = attack_codes(originals.spec, spec)
        held = [(training_codes + validation_codes, source.printer, self._scanner(name))]
        check_memory(
            f"attacks.{name}", held, originals.spec, MAX_TRAINING_GB, "Lower training_codes."
        )
        names, shards = self._names(source, scanner), originals.shards("attacker")
        scans = [self._scans(source, shard) for shard in shards]
        granted = self._granted(spec, source, scanner) if isinstance(spec, Reprint) else {}
        return originals.job(
            "train_attack",
            names,
            None,
            spec,
            *(granted[key][0] for key in ("estimator", "detector") if key in granted),
            labels=self._labels("attack", source, scanner),
            spec=_as_computed(spec),
            seed=originals.seed("attack", *names),
            templates=[originals.templates(shard) for shard in shards],
            scans=[copies for copies in scans if copies],
            training_codes=training_codes,
            validation_codes=validation_codes,
            granted=granted,
        )

    def training_printer(self, attack: str, printer: Device[Printer]) -> Device[Printer]:
        estimator, _ = estimator_of(self.originals.spec, attack)
        owned = self.originals.equipment.training_printers.get(estimator, [printer])
        return next((each for each in owned if each.name != printer.name), printer)

    def _control_printers(self, printer: Device[Printer]) -> list[Device[Printer]]:
        """That of simulated originals. Beside real ones, every printer of simulated fakes."""
        spec, reprinters = self.originals.spec, self.originals.equipment.reprinters
        if not spec.data:
            return [printer]
        return list(
            dict.fromkeys(a for name in spec.attacks for a in reprinters[name][printer.name])
        )

    def _scans(self, source: Source, shard: Shard) -> list[Job]:
        """The attacker's scan of each print that it averages."""
        originals, attack, printer = self.originals, source.attack, source.printer
        scanner = self._scanner(attack)
        if source.swapped:  # an estimate from the probe's own print would share its flaws
            return [originals.second_print(printer, scanner, shard)]
        own = self.training_printer(attack, printer) if shard.split == "attacker" else printer
        wanted = px_per_symbol(originals.spec, printer, scanner)
        if px_per_symbol(originals.spec, own, scanner) != wanted:
            # Its own codes are of another size, so it scans them at another resolution.
            assert isinstance(own.spec, PrinterSpec)
            assert scanner.spec is not None
            symbols_per_inch = own.spec.resolution_dpi / originals.spec.templates.dots_per_symbol
            changes = {"resolution_ppi": wanted * symbols_per_inch}
            scanner = replace(scanner, spec=scanner.spec.model_copy(update=changes))
        copies = range(estimator_of(originals.spec, attack)[1].prints)
        found = (originals.scans(own, scanner, "attacker", shard, n) for n in copies)
        return [job for job in found if job]

    def _scanner(self, attack: str) -> Scanner:
        return self.originals.equipment.attack_scanners[attack]

    def _names(self, source: Source, scanner: Scanner) -> list[str]:
        """All that an attack's model depends on."""
        spec, names = self.originals.spec.attacks[source.attack], [source.attack]
        if not isinstance(spec, Reprint):
            return [*names, source.printer.name, *[SWAPPED] * source.swapped]
        names.append(f"{source.reprinter.name}-from-{source.printer.name}")
        return [*names, scanner.name] if spec.is_adaptive() else names

    def _labels(self, kind: str, source: Source, scanner: Scanner) -> dict[str, Any]:
        """The same, for `open_run`."""
        spec = self.originals.spec.attacks[source.attack]
        return {
            "kind": kind,
            "attack": source.attack,
            "printer": source.printer.name,
            "fake_printer": source.reprinter.name if isinstance(spec, Reprint) else "",
            "scanner": scanner.name if isinstance(spec, Reprint) and spec.is_adaptive() else "",
            "swapped": source.swapped,
        }

    def _granted(self, spec: Reprint, source: Source, scanner: Scanner) -> dict[str, Any]:
        """What a reprint asks for besides pairs."""
        experiment, granted = self.originals.spec, dict[str, Any]()
        for name, seen_by in {"channel": self._scanner(source.attack), "verifier": scanner}.items():
            if spec.needs(name):
                granted[name] = self.originals.devices(source.printer, source.reprinter, seen_by)
        if spec.needs("estimator"):
            model = self.model(replace(source, attack=spec.estimator), scanner)
            granted["estimator"] = _as_computed(experiment.attacks[spec.estimator]), model
        if spec.needs("detector"):
            model = self.target_model(spec.target, source, scanner)
            granted["detector"] = experiment.authenticators[spec.target].as_computed(), model
        return granted


def _as_computed(attack: Attack) -> Attack:
    """Where it is reprinted changes neither a model nor an estimate."""
    return attack.model_copy(update={"fake_printers": None})
