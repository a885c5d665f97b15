"""Under the TV flow a disc keeps its shape, and fades at the rate perimeter / area."""

import matplotlib.pyplot as plt
import numpy as np

import advtv_cvx as atv
from examples._output import save
from problems import disc

STEP, N_STEPS = 0.02, 4
u, space = disc.start(32, radius=2)
states = atv.tv_flow(u, space, STEP, N_STEPS)
times, heights = STEP * np.arange(N_STEPS + 1), states[:, u > 0].mean(axis=1)

figure, axes = plt.subplot_mosaic("01234;hhhhh", figsize=(9, 5))
for i, (time, state, height) in enumerate(zip(times, states, heights, strict=True)):
    print(f"t = {time:.2f}: height {height:.3f}, and {disc.height(time):.3f} under the local flow")
    axes[str(i)].imshow(state, vmin=0, vmax=1)
    axes[str(i)].set(title=f"t = {time:.2f}", xticks=[], yticks=[])
axes["h"].plot(times, disc.height(times), color="0.5", label="local flow: 1 - 2 t / R")
axes["h"].plot(times, heights, "o", label="nonlocal flow")
axes["h"].set(xlabel="t", ylabel="mean of u on the disc")
axes["h"].legend()
save(figure, "tv_flow")
