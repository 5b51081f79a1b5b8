"""The codes that an attack read worst, and whether their fakes passed. Writes read_run.png.

It reads the results of own_methods.yaml, so run that experiment first.
"""

import matplotlib.pyplot as plt
import numpy as np

import cdplab as cdp

ATTACK, AUTHENTICATOR = "deblur", "correlation"

run = cdp.open_run("results/own_methods")
print(run)
print(run.metrics[["authenticator", "attack", "eer", "p_miss", "p_fa"]])

worst = run.bit_error_rates(ATTACK).nlargest(5, "ber")
read, fakes = run.estimates(ATTACK).of(worst["code"]), run.fakes(ATTACK).of(worst["code"])
originals = run.scans().of(worst["code"])
accepted = run.scores(AUTHENTICATOR, ATTACK).set_index("code")["accepted"]

marked = np.where(read.estimates[..., None], 0.0, np.ones(3))
marked[read.estimates != read.templates] = (0.84, 0.37, 0)
rows = {"Original": originals.scans, "Estimate, errors in orange": marked, "Fake": fakes.scans}

figure, panels = plt.subplots(len(rows), len(worst), figsize=(11, 7), layout="constrained")
for row, (label, images) in zip(panels, rows.items(), strict=True):
    row[0].set_ylabel(label)
    for panel, image in zip(row, images, strict=True):
        panel.imshow(image, cmap="gray", vmin=0, vmax=255)
        panel.set(xticks=[], yticks=[])
for column, code, ber in zip(panels.T, worst["code"], worst["ber"], strict=True):
    column[0].set_title(f"{code}: {ber:.0%} wrong", fontsize="medium")
    column[-1].set_xlabel(f"{AUTHENTICATOR}: {'accepted' if accepted[code] else 'rejected'}")
figure.savefig("read_run.png")
