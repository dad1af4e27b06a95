"""Fitting family profiles to unaligned RNAs of known structure (Baum-Welch)."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from e2efold.molecule.pairs import CAN_PAIR, UNPAIRED
from e2efold.molecule.sequence import BASES, LETTERS
from e2efold.secondary.profiles import Profile, ProfileLibrary, align
from e2efold.training.labelled import NO_FAMILY
from e2efold.training.secondary.dataset import Example

FEWEST_MEMBERS, LONGEST_MEMBER, RESIDUES_PER_FAMILY = 5, 480, 14_000
"""A profile needs this many members; the other two bound the time of fitting it."""
ITERATIONS = 2
"""Rounds of Baum-Welch for a draft; the final profile gets one more."""
COMMON_INSERTION = 0.4
"""Where this share of the members have an insertion, it gets columns of its own."""
ADOPTION_SCORE = 20.0
"""The log-odds, by letters alone, at which an RNA of no family joins one."""
COMMON_PAIR = 0.3
"""Two columns pair in the consensus if they do in this share of the members."""
SUBSTITUTION_WEIGHT = 1.5
"""Imagined members, with letters like those seen, that allow for distant relatives."""
RELATED = 0.75
"""The identity above which members count as close relatives."""

# Priors, for columns that few members fill. Transitions outweigh transversions.
USUAL_ROLES = np.array([0.45, 0.275, 0.275])
USUAL_GAPS = np.array([0.02, 0.75, 0.02, 0.8])[:, None]
GAP_PRIOR_WEIGHT = np.array([4.0, 2.0, 4.0, 2.0])[:, None]
SUBSTITUTIONS = np.array([[4, 1, 2, 1.3], [1, 4, 1, 2], [2, 1, 4, 1], [1.3, 2, 1, 4]])


class Counts(NamedTuple):
    """What one member, or several added up, says about each of M columns."""

    letters: np.ndarray
    """Shape (M, 4)."""
    roles: np.ndarray
    """Unpaired, opening or closing, shape (M, 3)."""
    gaps_taken: np.ndarray
    gaps_offered: np.ndarray
    """Both as `Profile.gaps`."""
    paired: np.ndarray
    pairable: np.ndarray
    """Both shape (M, M)."""


def fit_profiles(
    founders: list[Example], others: list[Example], names: dict[str, str]
) -> list[Profile]:
    """A profile for each family of `founders`, refined with its members in `others`.

    Those of `others` that have no family join one that they clearly match.
    """
    families = defaultdict(list)
    for example in founders:
        families[names[example.family]].append(example)
    drafts = {
        name: _draft(name, members)
        for name, members in families.items()
        if max(len(member.sequence) for member in members) <= LONGEST_MEMBER
    }
    library = ProfileLibrary([profile for profile, _ in drafts.values()])
    for example in sorted(others, key=lambda e: e.family != NO_FAMILY):
        name = names.get(example.family) or _adoptive_family(example, library)
        if name in drafts:
            families[name].append(example)

    profiles = []
    for name, draft in drafts.items():
        if len(families[name]) >= FEWEST_MEMBERS:
            members = families[name][: RESIDUES_PER_FAMILY // len(draft[0])]
            profiles.append(_improve(*draft, members, ITERATIONS + 1)[0])
    return profiles


def _adoptive_family(example: Example, library: ProfileLibrary) -> str | None:
    ranked = library.rank(example.sequence.codes)
    return ranked[0][1].name if ranked and ranked[0][0] > ADOPTION_SCORE else None


def _draft(name: str, members: list[Example]) -> tuple[Profile, np.ndarray]:
    """Start from the member with most pairs among those of ordinary length."""
    by_length = sorted(members, key=lambda member: len(member.sequence))
    ordinary = by_length[len(members) // 3 : 3 * len(members) // 4 + 1]
    founder = max(ordinary, key=lambda member: len(member.pairs.pairs))
    no_gaps = np.zeros((4, len(founder.sequence)))
    counts = _count(founder, np.eye(len(founder.sequence)), no_gaps, no_gaps)
    return _improve(*_estimate(name, [counts]), members, ITERATIONS)


def _improve(
    profile: Profile, roles: np.ndarray, members: list[Example], iterations: int
) -> tuple[Profile, np.ndarray]:
    """Align by letter and by structure, and estimate again."""
    for _ in range(iterations):
        profile, roles = _widened(profile, roles)
        counts = [_align_member(member, profile, roles) for member in members]
        profile, roles = _estimate(profile.name, counts)
    return profile, roles


def _widened(profile: Profile, roles: np.ndarray) -> tuple[Profile, np.ndarray]:
    """Add blank columns where many members have an insertion."""
    insert, extend = profile.gaps[:2]
    added = (insert > COMMON_INSERTION) * np.minimum(1 / (1 - extend), 3).round()
    added = added.astype(int)
    before = np.repeat(np.arange(len(profile)), added) + 1
    gaps = np.where(added > 0, USUAL_GAPS, profile.gaps)
    wider = replace(
        profile,
        letters=np.insert(profile.letters, before, 1, axis=0),
        gaps=np.insert(gaps, before, USUAL_GAPS, axis=1),
        pairs=profile.pairs + (added.cumsum() - added)[profile.pairs],
    )
    return wider, np.insert(roles, before, 1, axis=0)


def _estimate(name: str, members: list[Counts]) -> tuple[Profile, np.ndarray]:
    """A profile that allows for distant relatives, and each role's odds, (M, 3)."""
    total = _add_up(members)
    seen = total.letters + 0.01
    similar = seen @ SUBSTITUTIONS
    letters = seen + SUBSTITUTION_WEIGHT * similar / similar.sum(axis=1, keepdims=True)
    letters *= len(BASES) / letters.sum(axis=1, keepdims=True)
    gaps = total.gaps_taken + GAP_PRIOR_WEIGHT * USUAL_GAPS
    gaps /= total.gaps_offered + GAP_PRIOR_WEIGHT

    frequencies = total.paired / (total.pairable + 0.1)
    best = (total.paired + total.paired.T).argmax(axis=1)
    a = np.flatnonzero(best[best] == np.arange(len(best)))
    a = a[(frequencies[a, best[a]] > COMMON_PAIR) & (total.paired[a, best[a]] > 0.5)]
    roles = (total.roles + 0.15) / (total.roles + 0.15).sum(axis=1, keepdims=True)
    profile = Profile(
        name,
        np.column_stack([letters, np.ones(len(letters))]),
        gaps.clip(1e-3, 0.98),
        np.column_stack([a, best[a]]),
        frequencies[a, best[a]].clip(0, 0.99),
    )
    return profile, roles / USUAL_ROLES


def _roles(example: Example) -> np.ndarray:
    partners = example.pairs.partners
    return np.where(partners == UNPAIRED, 0, 1 + (partners < np.arange(len(partners))))


def _align_member(member: Example, profile: Profile, roles: np.ndarray) -> Counts:
    emissions = profile.letters[:, member.sequence.codes] * roles[:, _roles(member)]
    found = align(profile, emissions.T)
    insert, extend = profile.gaps[:2]
    matched, inserted = (
        found.matched_before / found.odds,
        found.inserted_before / found.odds,
    )
    leaving = (matched * (1 - insert) + inserted * (1 - extend))[:-1]
    jumps = profile.jumps * (leaving.T @ (found.matched_after * found.emissions)[1:])
    opened = insert * (matched[:-1] * found.inserted_after[1:]).sum(axis=0)
    extra = (inserted * found.inserted_after).sum(axis=0)
    deletions = np.triu(jumps, 2)
    begun, ended = deletions.sum(axis=1), np.roll(deletions.sum(axis=0), -1)
    passing = np.cumsum(np.roll(begun, 1) - ended).clip(0)
    used = found.posterior.sum(axis=0)
    taken = np.array([opened, extra - opened, begun, passing])
    return _count(
        member, found.posterior, taken, np.array([used, extra, used, passing + ended])
    )


def _count(
    member: Example, posterior: np.ndarray, taken: np.ndarray, offered: np.ndarray
) -> Counts:
    letters = posterior.T @ np.eye(len(LETTERS))[member.sequence.codes]
    i, j = member.pairs.indices.T
    canonical = CAN_PAIR[member.sequence.codes[i], member.sequence.codes[j]]
    return Counts(
        letters[:, : len(BASES)],
        posterior.T @ np.eye(3)[_roles(member)],
        taken,
        offered,
        (posterior[i[canonical]].T @ posterior[j[canonical]]).astype(np.float32),
        (letters @ CAN_PAIR @ letters.T).astype(np.float32),
    )


def _add_up(members: list[Counts]) -> Counts:
    """Close relatives share some of their weight."""
    letters = np.array([member.letters.ravel() for member in members])
    letters /= np.linalg.norm(letters, axis=1, keepdims=True) + 1e-9
    weights = np.maximum((letters @ letters.T > RELATED).sum(axis=1), 1) ** -0.5
    fields = (np.array(field) for field in zip(*members, strict=True))
    return Counts(*(np.tensordot(weights.astype(f.dtype), f, 1) for f in fields))
