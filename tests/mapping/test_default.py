"""The default model on a eutectic drawn by hand, so that every case shares one compiled program."""

from dataclasses import replace

import jax
import numpy as np
import pytest

from jaxphase import mapping
from jaxphase.geometry.space import Space
from jaxphase.mapping.field_distances import nearness
from jaxphase.mapping.rehearsal import Plan, rehearse
from jaxphase.mapping.rounds import map_samples
from jaxphase.mapping.thinning import MOST, informative_rows
from jaxphase.samples.candidates import Candidates
from jaxphase.samples.record import Samples

SPACE = Space(("a", "b"), ("T",), "T")
X, T = (axis.ravel() for axis in np.meshgrid(np.linspace(0, 1, 33), np.linspace(0, 1, 31)))
POINTS = np.column_stack([1 - X, X, 500 + 400 * T])
SCATTER = np.random.default_rng(0).permutation(len(X))


def eutectic(composition=0.45, level=0.35):
    left = composition > X
    reach = np.where(left, X / composition, (1 - X) / (1 - composition))
    height = (T - level) / (0.9 - level)
    solid = np.where(left, "FCC", "HCP")
    cases = [height > 1 - reach, reach <= 0.3 * (1 - abs(height)), level > T]
    return np.select(cases, ["LIQUID", solid, "FCC+HCP"], np.char.add(solid, "+LIQUID"))


TRUTH = eutectic()


def survey(measured, labels, points=POINTS, calculated=None, seed=0, **candidates):
    samples, choices = Samples.of(SPACE, measured, labels), replace(Candidates.of(points), **candidates)
    return map_samples(samples, choices, mapping.Learner.named(), calculated=calculated, seed=seed)


def look(rows, labels=TRUTH, **settings):
    return survey(POINTS[rows], labels[rows].tolist(), **settings)


def drawn(found):
    return np.array(found.fields)[found.field]


def campaign(rounds, labels=TRUTH, **settings):
    rows = np.zeros(0, int)
    for _ in range(rounds):
        rows = np.append(rows, look(rows, labels, **settings).next)
    return rows, look(rows, labels, **settings)


def test_sixty_labels_map_the_diagram_and_know_how_well():
    rows, found = campaign(12)
    accuracy = (drawn(found) == TRUTH).mean()
    assert len(set(rows)) == 60
    assert accuracy > 0.95
    assert found.expected_accuracy == pytest.approx(accuracy, abs=0.03)
    assert accuracy > (drawn(look(SCATTER[:60])) == TRUTH).mean() + 0.03


def test_a_sweep_makes_the_choices_of_one_call_per_batch():
    """The sweep's vocabulary holds every true field and the table's only those seen, so nothing leaks."""
    # Without one corner the candidates are not symmetric, so they alone fix the order of the components.
    known = Samples.of(SPACE, POINTS[:-1], TRUTH[:-1].tolist())
    swept = rehearse(known, Plan(budget=40, initial=5), mapping.Learner.named(), seeds=[3])
    rows, found = campaign(8, seed=3, points=POINTS[:-1])
    assert swept.order[0].tolist() == rows.tolist()
    assert swept.curve.accuracy.iloc[-1] == pytest.approx((drawn(found) == TRUTH[:-1]).mean())
    assert swept.curve.boundary_displacement.iloc[-1] < swept.curve.boundary_displacement.iloc[1]


def test_an_unseen_field_is_inferred_and_visited():
    rows = SCATTER[TRUTH[SCATTER] != "FCC+LIQUID"][:60]
    found = look(rows)
    assert found.inferred[found.fields.index("FCC+LIQUID")]
    assert (TRUTH[drawn(found) == "FCC+LIQUID"] == "FCC+LIQUID").mean() > 0.6
    assert "FCC+LIQUID" in TRUTH[found.next]


def test_classes_are_never_combined():
    codes = np.unique(TRUTH, return_inverse=True)[1].astype(str)
    _, found = campaign(12, codes)
    assert not found.inferred.any()
    assert (drawn(found) == codes).mean() > 0.9


def test_a_field_that_breaks_the_phase_rule_is_mapped():
    labels = np.where(TRUTH == "FCC+HCP", "FCC+HCP+SIGMA", TRUTH)
    assert (drawn(campaign(12, labels)[1]) == labels).mean() > 0.92


def test_a_wrong_label_is_doubted_and_does_not_spread():
    rows, _ = campaign(12)
    inside = np.setdiff1d(np.flatnonzero((abs(X - 0.5) < 0.1) & (abs(T - 0.2) < 0.03)), rows)[0]
    labels = TRUTH.copy()
    labels[inside] = "FCC+LIQUID"
    found = look(np.append(rows, inside), labels)
    assert found.doubt.argmax() == 60
    assert found.doubt[60] > 0.5
    assert (drawn(found) == labels).mean() > 0.95


@pytest.mark.parametrize("count", [0, 1, 2, 12])
def test_one_field_or_none_gives_a_spread_batch(count):
    rows = np.flatnonzero(TRUTH == "LIQUID")[:count]
    found = look(rows)
    assert len(set(found.next) - set(rows)) == 5
    assert np.ptp(X[found.next]) > 0.5
    assert np.isfinite(found.probability).all()
    assert found.expected_accuracy < 0.95
    assert not found.settled


def test_repeats_go_by_majority():
    labels = [*TRUTH[SCATTER[:20]], "HCP", "FCC", "FCC"]
    found = survey(POINTS[[*SCATTER[:20], 7, 7, 7]], labels)
    assert drawn(found)[7] == "FCC"
    assert 0.5 < found.probability[7] < 0.9


def test_proposals_keep_to_what_is_allowed_and_away_from_running_experiments():
    first = look(SCATTER[:30]).next
    assert not set(first) & set(look(SCATTER[:30], unmeasured=POINTS[first]).next)
    assert sorted(look(SCATTER[:30], allowed=np.isin(np.arange(len(X)), SCATTER[28:33])).next) == sorted(
        SCATTER[30:33]
    )


def test_a_calculated_diagram_helps_and_measurements_overrule_it():
    fair = eutectic(0.48, 0.38)
    assert (drawn(look([], calculated=fair.tolist())) == fair).mean() > 0.98
    helped = (drawn(campaign(5, calculated=fair.tolist())[1]) == TRUTH).mean()
    assert helped > max((fair == TRUTH).mean(), (drawn(campaign(5)[1]) == TRUTH).mean())
    assert (drawn(campaign(12, calculated=TRUTH[::-1].tolist())[1]) == TRUTH).mean() > 0.92


def test_smoothing_a_calculated_diagram_keeps_its_labels():
    field = np.unique(TRUTH, return_inverse=True)[1]
    assert (nearness(np.column_stack([X, T]), field, 8).argmax(1) == field).all()


def test_thinning_keeps_every_field_and_favours_borders():
    vocabulary = mapping.Vocabulary.of(TRUTH)
    _, sites = mapping.encode(SPACE, POINTS, vocabulary, others=POINTS)
    rows = np.asarray(jax.jit(informative_rows)(mapping.Measured(sites, vocabulary.index(TRUTH))))
    assert len(set(rows)) == MOST
    assert set(TRUTH[rows]) == set(TRUTH)
    assert np.isin(np.flatnonzero(eutectic(0.46, 0.37) != TRUTH), rows).mean() > 0.9


def test_campaigns_vmap_in_single_precision():
    vocabulary = mapping.Vocabulary.of(TRUTH)
    diagram, _ = mapping.encode(SPACE, POINTS, vocabulary)
    truth, learner = vocabulary.index([*TRUTH, ""]), mapping.Learner.named()

    def one(key):
        return mapping.run(key, mapping.uniform_start(key, diagram, 12), 32, learner, diagram, truth)

    state, record = jax.jit(jax.vmap(one))(jax.random.split(jax.random.key(0), 2))
    assert (state.field == truth[np.asarray(state.order)]).all()
    assert record["labels"].tolist() == [[12, 17, 22, 27, 32]] * 2
    assert (record["accuracy"][:, -1] > 0.8).all()


def test_a_lab_loop_of_ask_and_tell_needs_no_truth_and_makes_the_steps_of_a_campaign():
    vocabulary = mapping.Vocabulary.of(TRUTH)
    diagram, _ = mapping.encode(SPACE, POINTS, vocabulary)
    truth, learner, key = vocabulary.index([*TRUTH, ""]), mapping.Learner.named("gpc"), jax.random.key(0)
    asked = stepped = mapping.State.empty(20)
    ask, step = jax.jit(mapping.ask), jax.jit(mapping.step)
    for _ in range(4):
        picks, _ = ask(key, asked, learner, diagram)
        asked = mapping.tell(asked, picks, vocabulary.index(TRUTH[picks]))
        stepped, _ = step(key, stepped, learner, diagram, truth)
    assert len(set(asked.order.tolist())) == 20
    assert (asked.order.tolist(), asked.field.tolist()) == (stepped.order.tolist(), stepped.field.tolist())


def test_tell_skips_experiments_without_a_result_and_stops_at_the_budget():
    state = mapping.tell(mapping.State.empty(3), np.array([7, 8, -1, 9]), np.array([1, -1, 0, 2]))
    assert (state.order.tolist(), state.field.tolist()) == ([7, 9, -1], [1, 2, -1])
    assert mapping.tell(state, np.array([4, 5]), np.array([0, 0])).order.tolist() == [7, 9, 4]
