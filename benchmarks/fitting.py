"""Fitting the ranker to labelled intents. A case is an index, an intent and its needs."""

import numpy as np
from scipy.optimize import minimize

from apps.grounding.ranking import affinity, answers, confidence, plans, targets, weights
from apps.grounding.ranking.hearing import Heard

ROUNDS = 2
# How far each kind of value is expected to stray from zero. The smaller, the more evidence it takes to move one.
WEIGHT_SPREAD, TABLE_SPREAD, ANSWERABLE_SPREAD = 3.0, 3.0, 3.0

_AFFINITY = list(weights.TARGET).index("affinity")


def fit(cases):
    """Changes the ranker in place. Which plans are laid out depends on the weights, hence the rounds."""
    portraits = {index: index.portraits() for index, _, _ in cases}
    _use(np.zeros_like(affinity.TABLE), portraits)  # Or it would choose the rivals that it is then fitted against.
    for _ in range(ROUNDS):
        fitted, table = _fit_plans([each for case in cases for each in _examples(*case, portraits[case[0]])])
        targets.TARGET[:], plans.ROUTE[:] = np.split(fitted, [len(targets.TARGET)])
    surest = [max(_clauses(index, intent), key=lambda clause: clause.confidence) for index, intent, _ in cases]
    confidence.ANSWERABLE[:] = _fit_answerable([clause.answerable for clause in surest], [bool(c[2]) for c in cases])
    _use(table / targets.TARGET[_AFFINITY], portraits)


def _use(table, portraits):
    affinity.TABLE[:] = table
    for index, cards in portraits.items():
        index.senses = affinity.senses(cards)


def _clauses(index, intent):
    return answers.answer(index, Heard(index, intent), np.ones(len(index.cards), bool)).clauses


def _examples(index, intent, needs, portraits):
    """For each clause: its plans' features, which are right, and what the affinity table sees of it and them."""
    clauses = _clauses(index, intent) if needs else []
    requests = [clause for clause in clauses if not clause.evidence.clause.aside]
    for clause in requests[:1] if len(needs) == 1 else requests:
        meets = {}
        for row in {*clause.rows.tolist(), *clause.plans.lookups.ravel().tolist()}:
            name = f"{index.cards[row].method} {index.cards[row].path}"
            meets[row] = next((number for number, need in enumerate(needs) if name in need), None)
        met = [[meets[row] for row in clause.plan(number)] for number in range(len(clause.chances))]
        if len(requests) > 1 or len(needs) == 1:
            right = np.array([each[0] is not None for each in met])
        else:  # A chain: the right plans go furthest, and hold nothing else.
            reach = np.array([len({*each}) * (None not in each and len({*each}) == len(each)) for each in met])
            right = (reach == reach.max()) & (reach > 1)
        if right.any():
            features = np.vstack([clause.features[:, clause.plans.columns], clause.plans.features]).T
            yield features, right, clause.evidence.sense, portraits[clause.rows], clause.plans.columns


def _fit_plans(examples):
    """Make the right plans as likely as can be."""
    features, right, senses, cards, columns = zip(*examples, strict=True)
    sizes, widest = [len(each) for each in right], max(map(len, cards))
    starts = np.cumsum([0, *sizes[:-1]])
    places = np.concatenate([number * widest + each for number, each in enumerate(columns)])
    features, right, senses = np.vstack(features), np.concatenate(right), np.array(senses)
    cards = np.array([np.pad(each, ((0, widest - len(each)), (0, 0))) for each in cards])

    def unpacked(values):
        own, table = np.split(values.astype(np.float32), [features.shape[1]])
        return own * WEIGHT_SPREAD, table.reshape(affinity.TABLE.shape) * TABLE_SPREAD

    def shares(amounts):
        totals = np.add.reduceat(amounts, starts)
        return amounts / np.repeat(totals, sizes), totals

    def loss(values):
        own, table = unpacked(values)
        scores = (features @ own + (cards @ (senses @ table)[:, :, None]).ravel()[places]).astype(float)
        chances, _ = shares(np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes)) + 1e-200)
        wanted, hit = shares(chances * right)
        error = (chances - wanted).astype(np.float32)
        by_card = np.bincount(places, error, len(cards) * widest).astype(np.float32).reshape(-1, 1, widest)
        slopes = error @ features * WEIGHT_SPREAD, (senses.T @ (by_card @ cards)[:, 0]).ravel() * TABLE_SPREAD
        return -np.log(hit).sum(), np.concatenate(slopes)

    return unpacked(_minimise(loss, features.shape[1] + affinity.TABLE.size))


def _fit_answerable(features, answerable):
    features, answerable = np.array(features, float) * ANSWERABLE_SPREAD, np.array(answerable)

    def loss(values):
        odds = features @ values
        return (np.logaddexp(0, odds) - odds * answerable).sum(), features.T @ (1 / (1 + np.exp(-odds)) - answerable)

    return _minimise(loss, features.shape[1]) * ANSWERABLE_SPREAD


def _minimise(loss, size):
    def pulled_to_zero(values):
        cost, slopes = loss(values)
        return cost + values @ values / 2, slopes + values

    return minimize(pulled_to_zero, np.zeros(size), jac=True, method="L-BFGS-B", options={"maxiter": 100}).x


def save():
    text = f'"""{weights.__doc__}"""\n'
    for name, values in (("TARGET", targets.TARGET), ("ROUTE", plans.ROUTE), ("ANSWERABLE", confidence.ANSWERABLE)):
        lines = [f'    "{key}": {value:.2f},\n' for key, value in zip(getattr(weights, name), values, strict=True)]
        text += f"\n{name} = {{\n{''.join(lines)}}}\n"
    affinity.FILE.with_name("weights.py").write_text(text)
    np.save(affinity.FILE, affinity.TABLE.astype(np.float16))
