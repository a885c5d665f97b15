"""Rudin-Osher-Fatemi denoising of an image, with the nonlocal TV."""

import matplotlib.pyplot as plt
import numpy as np

from examples._output import save
from problems import denoising

x, y = (np.indices((48, 48)) + 0.5) / 48
clean = 0.5 * (np.maximum(abs(x - 0.35), abs(y - 0.35)) < 0.22)
clean[np.hypot(x - 0.62, y - 0.62) < 0.25] = 1
noisy = clean + np.random.default_rng(0).normal(scale=0.15, size=clean.shape)

solution = denoising.problem(noisy, radius=1, weight=0.004).solve()
print(solution.certificate)
print(f"The result is within {solution.distance_bound:.1e} of the true minimiser, in L2.")

figure, axes = plt.subplots(1, 3, figsize=(9, 3.3))
images = {"clean": clean, "noisy": noisy, "denoised": solution.u}
for ax, (name, image) in zip(axes, images.items(), strict=True):
    title = f"{name}: RMS error {np.sqrt(np.mean((image - clean) ** 2)):.3f}"
    print(title)
    ax.imshow(image, cmap="gray", vmin=0, vmax=1)
    ax.set(title=title, xticks=[], yticks=[])
save(figure, "denoising")
