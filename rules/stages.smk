# The names that can be asked for or forced, as in `cdplab run estimates`.


rule templates:
    """Random codes, in disjoint splits."""
    input:
        outputs_of_stage("templates"),


rule prints:
    """Originals, as the verifier and the attacker scan them."""
    input:
        outputs_of_stage("prints"),


rule calibration:
    """A printer and scanner fitted to the real scans, to simulate their fakes."""
    input:
        outputs_of_stage("calibration"),


rule estimates:
    """What each attack makes of the attacker's scans."""
    input:
        outputs_of_stage("estimates"),


rule fakes:
    """Estimates, reprinted and scanned."""
    input:
        outputs_of_stage("fakes"),


rule authenticators:
    """The models of the authenticators that learn."""
    input:
        outputs_of_stage("authenticators"),


rule scores:
    """A score for every probe, and the tables made from them."""
    input:
        outputs_of_stage("scores"),


rule design:
    """The smallest code that meets the target, confirmed on fresh codes."""
    input:
        outputs_of_stage("design"),


rule figures:
    """The figures, and report.html."""
    input:
        outputs_of_stage("figures"),
