"""Three forgers against three authenticators, in memory. Writes game.png."""

import matplotlib.pyplot as plt

import cdplab as cdp

SYMBOLS, TRAINING_CODES, TEST_CODES, EPOCHS = 24, 60, 100, 2

verifier = cdp.Channel("indigo7600", "v850-2400")
forgers_view = verifier.with_scanner("v850-6400")  # the same prints, on a better scanner

# The forgers, the defender and the test each have codes of their own.
own = cdp.random_codes(TRAINING_CODES, SYMBOLS, seed=1)
training = cdp.random_codes(TRAINING_CODES, SYMBOLS, seed=2)
test = cdp.random_codes(TEST_CODES, SYMBOLS, seed=3)

attacks = {
    "Otsu": cdp.attacks.Otsu(),
    "LDA": cdp.attacks.LDA(),
    "Compact": cdp.attacks.Compact(width=16, epochs=EPOCHS),
}
forgers = {
    name: cdp.Forger(attack, sees=forgers_view, reprints_on=verifier).fit(own, seed=1)
    for name, attack in attacks.items()
}

scans = verifier(training, seed=2)
authenticators = {
    "Correlation": cdp.authenticators.Correlation(),
    "Codebook": cdp.authenticators.Codebook().fit(training, scans),
    "Mismatch": cdp.authenticators.Mismatch(width=16, epochs=EPOCHS).fit(training, scans),
}

scores = cdp.play(test, verifier, forgers, authenticators, seed=3)

figure, panels = plt.subplots(1, len(forgers), figsize=(12, 4.3), layout="constrained")
for panel, forger in zip(panels, forgers, strict=True):
    for name, scored in scores.items():
        result = cdp.evaluate(scored["original"], scored[forger])
        result.plot_roc(panel, label=name)
        print(f"{name} against {forger}: equal error rate {result.eer:.1%}")
    panel.set_title(f"Fakes by {forger} (simulated)")
figure.savefig("game.png")
