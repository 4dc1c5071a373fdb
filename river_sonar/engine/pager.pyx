"""When the evidence opens an incident, which fields it blames, and when it is over."""

cimport cython
from libc.math cimport INFINITY, isnan

from .budget cimport new_budget
from .trouble cimport restore_trouble

cdef Py_ssize_t KEPT = 20  # ended incidents that can still be dismissed
cdef Py_ssize_t MOST_CAUSES = 3
cdef double FEWEST_QUIET = 12
cdef double PART = 0.25  # of the main field's blame, for another to be blamed with it
cdef double JOINS = 0.5  # the strength at which a field joins an incident that has just opened
cdef double RISING = 0.6  # rows above this share of the bar lead up to a page
cdef double FAR_WORSE = 2.0  # pardons by which a dismissed incident must grow to page again


@cython.final
cdef class Pager:
    cdef bint is_roused(self, double strength) noexcept:
        """Whether `judge` will need the fields' blame."""
        return strength > self.knobs.release * self.budget.calm_bar

    cdef bint may_hold(self) noexcept:
        return self.patience_rows > 0

    cdef int judge(self, list witnesses, double strength, long long row) except -1:
        """Before a row is learned: open an incident, or lay the row to one that is open."""
        cdef const Knobs* knobs = self.knobs
        cdef Trouble trouble
        cdef Witness witness, main = None, other = None
        self.n_rising = self.n_rising + 1 if strength > RISING * self.budget.calm_bar else 0
        if not self.is_roused(strength):
            return 0
        cdef double bar = self.budget.bar()
        for witness in witnesses:
            if witness.is_heard and (main is None or witness.blame > main.blame):
                main = witness
            if not witness.is_blamed and (other is None or witness.strength > other.strength):
                other = witness
        if main is None:
            return 0
        if not self.troubles:
            return self._open(witnesses, main, strength, row) if strength > bar else 0

        cdef Trouble newest = self.troubles[len(self.troubles) - 1], owner = newest
        for trouble in self.troubles:
            if main in trouble.members:
                owner = trouble
        if row - newest.opened_at <= knobs.joining_rows:
            self._enlist(newest, witnesses, INFINITY)
        elif other is not None and other.strength > knobs.second_fault * max(1, bar / knobs.strong):
            return self._open(witnesses, other, other.strength, row)
        elif not main.is_blamed and strength > bar and (
            owner.is_silent() or row - owner.wrong_at > knobs.joining_rows
        ):
            return self._open(witnesses, main, strength, row)
        owner.wrong_at, owner.peak = row, max(owner.peak, strength)
        if not owner.is_silent():
            self.budget.echo = max(self.budget.echo, min(strength, knobs.strong))
        elif strength > bar and not owner.is_pardoned(
            knobs.pardon * (FAR_WORSE if owner.is_dismissed else 1), bar
        ):
            owner.is_dismissed = False
            self._page(owner, strength)
        return 0

    cdef int _open(self, list witnesses, Witness main, double strength, long long row) except -1:
        cdef Trouble trouble = Trouble(row)
        trouble.members.append(main)
        main.stand_accused()
        self._enlist(trouble, witnesses, PART * main.blame if not self.troubles else INFINITY)
        trouble.peak = strength
        self.troubles.append(trouble)
        if not trouble.is_pardoned(self.knobs.pardon, self.budget.bar()):
            self._page(trouble, strength)
        return 0

    cdef int _enlist(self, Trouble trouble, list witnesses, double least) except -1:
        """Add the fields that have more blame than `least`, or evidence enough of their own."""
        cdef Witness witness
        for witness in witnesses:
            if witness.is_blamed or not witness.is_heard:
                continue
            if witness.blame > least or witness.strength > JOINS:
                trouble.members.append(witness)
                witness.stand_accused()
        return 0

    cdef int _page(self, Trouble trouble, double strength) except -1:
        trouble.serial = self.n_pages
        self.n_pages += 1
        self.budget.echo = max(self.budget.echo, min(strength, self.knobs.strong))
        severity = "critical" if strength >= self.knobs.critical else "warning"
        rising = max(0, self.n_rising - 1) if len(self.troubles) == 1 else 0
        self.news.append(("opened", trouble.serial, causes_of(trouble.members), severity, rising))
        return 0

    cdef bint review(self, const Moment* now, bint learn, bint is_overdue) except -1:
        """After a row: end what is over or has outlasted patience. Says if one was accepted.

        `is_overdue` says that SONARC's own hold-out has just run out of patience.
        """
        cdef Trouble trouble
        cdef bint has_accepted = False
        cdef double share, quiet
        for trouble in self.troubles[:]:
            trouble.observe(now.row, now.time)
            quiet = now.row - trouble.wrong_at
            if quiet >= self.knobs.quiet_rows or (
                quiet >= FEWEST_QUIET and now.time - trouble.wrong_time >= self.knobs.quiet_seconds
            ):
                self._end(trouble, "recovered", now.row)
            elif learn and self.may_hold():
                trouble.rows_held += 1
                if isnan(trouble.held_since):
                    trouble.held_since = now.time
                share = 0.9 if is_overdue else 1.0
                if (is_overdue or trouble.wrong_at == now.row) and (
                    trouble.rows_held >= share * self.patience_rows
                    or now.time - trouble.held_since >= share * self.patience_seconds
                ):
                    self._end(trouble, "accepted", now.row)
                    has_accepted = True
        return has_accepted

    cdef bint accept(self, serial, long long row) except -1:
        """A person takes this incident, or with None all, as normal now and when it comes again."""
        cdef Trouble trouble
        cdef bint has_accepted = False
        for trouble in self.troubles[:]:
            if serial is None or trouble.serial == serial:
                trouble.pardon()
                self._end(trouble, "accepted", row)
                has_accepted = True
        return has_accepted

    cdef int dismiss(self, long long serial, long long row) except -1:
        """An open one goes on in silence, so that the pardon covers all of it."""
        cdef Trouble trouble
        for trouble in self.troubles + self.ended:
            if trouble.serial == serial and not trouble.is_dismissed:
                trouble.is_dismissed = True
                trouble.pardon()
                if trouble.extents is None:
                    since = trouble.rows_since_wrong(row)
                    self.news.append(("accepted", serial, (), "warning", since))
        return 0

    cdef int _end(self, Trouble trouble, str event, long long row) except -1:
        if event == "accepted":
            for member in trouble.members:
                (<Witness>member).accept()
        trouble.end()
        self.troubles.remove(trouble)
        if trouble.is_dismissed:
            trouble.pardon()
        elif trouble.serial >= 0:
            self.news.append((event, trouble.serial, (), "warning", trouble.rows_since_wrong(row)))
            self.ended = self.ended[1 - KEPT :] + [trouble]
            self.budget.spend(trouble.peak)
        return 0

    cdef dict record(self, list witnesses):
        return {
            "budget": self.budget.record(),
            "open": [(<Trouble>trouble).record(witnesses) for trouble in self.troubles],
            "ended": [(<Trouble>trouble).record(witnesses) for trouble in self.ended],
            "pages": self.n_pages,
            "rising_rows": self.n_rising,
            # Only a person's word can wait here between two rows.
            "accepted": [{"serial": news[1], "rows_since_wrong": news[4]} for news in self.news],
        }

    cdef int restore(self, fields, list witnesses) except -1:
        self.budget.restore(fields.part("budget"))
        self.troubles = [restore_trouble(part, witnesses) for part in fields.parts("open")]
        self.ended = [restore_trouble(part, witnesses) for part in fields.parts("ended")]
        self.n_pages, self.n_rising = fields.integer("pages"), fields.integer("rising_rows")
        self.news = [
            ("accepted", part.integer("serial"), (), "warning", part.integer("rows_since_wrong"))
            for part in fields.parts("accepted")
        ]
        return 0


cdef tuple causes_of(list witnesses):
    """The fields most to blame, each as the fields of a `Cause`."""
    cdef Witness witness
    ranked = sorted([
        (-witness.blame, i) for i, witness in enumerate(witnesses) if witness.is_heard
    ])
    return tuple([
        (<Witness>witnesses[i]).cause()
        for blame, i in ranked[:MOST_CAUSES]
        if i == ranked[0][1]
        or blame < PART * ranked[0][0] * (1 if (<Witness>witnesses[i]).strength > JOINS / 2 else 3)
    ])


cdef Pager new_pager(const Knobs* knobs):
    cdef Pager pager = Pager.__new__(Pager)
    pager.knobs, pager.budget = knobs, new_budget(knobs)
    pager.troubles, pager.ended, pager.news = [], [], []
    return pager
