"""The paper's algorithms in plain float64, one line of code to a line of the paper."""

import numpy as np


class Algorithm1:
    def __init__(self, nu, size):
        self.nu, self.w, self.rho, self.t = nu, np.zeros(size), 0.0, 0

    def step(self, z):
        self.t += 1
        violated = self.w @ z <= self.rho
        self.w = self.w - (self.w - z * violated) / self.t
        self.rho = self.rho - (self.rho - self.nu + violated) / self.t

    def iterate(self):
        return np.append(self.w, self.rho)


class Algorithm2:
    """Every dyadic base is run in full, and the latest one to finish is kept for each period."""

    def __init__(self, nu, size, threshold, horizon):
        self.nu, self.size, self.threshold = nu, size, threshold
        self.periods = [2**m for m in range(1, horizon.bit_length())]
        self.restart()

    def restart(self):
        self.main = Algorithm1(self.nu, self.size)
        self.bases = {period: Algorithm1(self.nu, self.size) for period in self.periods}
        self.finished = {}

    def step(self, z):
        """Returns whether it restarted."""
        self.main.step(z)
        for period, base in self.bases.items():
            base.step(z)
            if base.t == period:
                self.finished[period] = base.iterate()
                self.bases[period] = Algorithm1(self.nu, self.size)
        changed = any(
            np.sum((self.main.iterate() - final) ** 2) >= self.threshold / period
            for period, final in self.finished.items()
        )
        if changed:
            self.restart()
        return changed


class OneClassSVM(Algorithm1):
    """SGD with η = 1/t on λ‖w‖²/2 − λρ + max(0, ρ − w·z)."""

    def step(self, z):
        self.t += 1
        violated = self.w @ z <= self.rho
        self.w = self.w - (self.nu * self.w - z * violated) / self.t
        self.rho = self.rho - (violated - self.nu) / self.t


class AuthorsRecipe:
    """Bottou's step, divided for each coordinate by the root of its summed squared gradients."""

    def __init__(self, nu, start, svm):
        self.nu, self.w, self.rho, self.t, self.svm = nu, start, 1.0, 0, svm
        self.squares = np.zeros(len(start) + 1)

    def step(self, z):
        self.t += 1
        violated = float(self.w @ z < self.rho)
        if self.svm:
            alpha = self.nu / 2
            gradient = np.append(self.nu * self.w - z * violated, violated - self.nu)
        else:
            alpha = 0.5
            gradient = np.append(self.w - z * violated, self.rho - self.nu + violated)
        self.squares += gradient**2
        eta = 1 / (alpha * (alpha ** (-3 / 4) + self.t - 1))
        move = eta * gradient / (np.sqrt(self.squares) + 1e-8)
        self.w, self.rho = self.w - move[:-1], self.rho - move[-1]
