"""The paper's algorithms in plain float64, one line of code to a line of the paper."""

import copy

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

    def reset_step(self):
        self.__init__(self.nu, len(self.w))  # η = 1 would leave nothing of (w, ρ)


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


class AuthorsRecipe(Algorithm1):
    """Bottou's step, which AdaGrad divides by the root of each coordinate's squared gradients."""

    def __init__(self, nu, start, svm=False, adagrad=True):
        self.adagrad = adagrad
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
        move = eta * gradient / (np.sqrt(self.squares) + 1e-8 if self.adagrad else 1)
        self.w, self.rho = self.w - move[:-1], self.rho - move[-1]

    def reset_step(self):
        self.t, self.squares = 0, np.full_like(self.squares, 2.0)


class LongBases:
    """Algorithm 2 with bases from `shortest` rows up, all run in full from copies of `fresh`."""

    def __init__(self, fresh, shortest, restart):
        self.fresh, self.shortest, self.restart = fresh, shortest, restart
        self.main, self.has_restarted = copy.deepcopy(fresh), False
        self.start_bases()

    def start_bases(self):
        self.bases = {self.shortest * 2**m: copy.deepcopy(self.fresh) for m in range(6)}
        self.finished, self.t = {}, 0

    def step(self, z):
        """Returns whether it restarted."""
        self.t += 1
        self.main.step(z)
        for period, base in self.bases.items():
            base.step(z)
            if base.t == period:
                self.finished[period] = base.iterate()
                base.reset_step()
        if not self.has_changed():
            return False
        if self.restart == "step":
            self.main.reset_step()
        else:
            self.main = copy.deepcopy(self.fresh)
        self.start_bases()
        self.has_restarted = True
        return True

    def distances(self, iterate):
        return {n: np.sum((iterate - final) ** 2) for n, final in self.finished.items()}


class AuthorsTest(LongBases):
    def __init__(self, threshold, *arguments):
        super().__init__(*arguments)
        self.threshold = threshold

    def has_changed(self):
        now = self.main.iterate()
        self.mean = now if self.t == 1 else (49 * self.mean + 2 * now) / 51
        if self.has_restarted and self.t < 300:
            return False
        return any(d >= self.threshold / n for n, d in self.distances(self.mean).items())


class FrequentTest(LongBases):
    """Our test with no threshold, as docs/method.md gives it, for unit feature vectors."""

    def __init__(self, jump, *arguments):
        super().__init__(*arguments)
        self.jump, self.usual = jump, {}

    def has_changed(self):
        usual = np.inf
        for n, distance in self.distances(self.main.iterate()).items():
            noise = (self.main.nu * n + self.jump) / n**2
            if self.t % n == 0 and self.t > n:
                usual = self.usual.get(n, distance)
                limit = max(3 * noise, 4 * usual)
                self.usual[n] = usual + (min(distance, limit) - usual) / 8
            elif self.t % self.shortest and self.t % 8 == 0:
                usual = self.usual.get(n, usual / 2)
                limit = max(1.5 * noise, 4 * usual)
            else:
                continue
            if distance >= limit:
                return True
        return False
