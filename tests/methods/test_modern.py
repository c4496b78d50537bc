"""The mechanisms that define flat BERT, HGCLR, HPT and HBGL."""

import math

import pytest
import torch

import toy
from labelspace import InputError
from labelspace.methods.hierarchical.hgclr import twin_loss
from labelspace.training.batches import Padded


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return toy.make_encoder(tmp_path_factory.mktemp("bert"), with_head=True)


def start(name, encoder, **changes):
    model, examples = toy.untrained(name, encoder, **changes)
    return model, toy.batch_of(model, examples, range(6))


def differs(one, other):
    return not torch.allclose(one, other, atol=1e-5)


@pytest.mark.parametrize("priors", [True, False])
def test_flat_bert_reads_the_first_token_and_has_one_sigmoid_per_node(bert, priors):
    model, batch = start("finetune", bert, text_vector="first", output="sigmoid", priors=priors)
    assert model.task.log_odds.any()
    logits = model.head(model.backbone(batch)[0][:, 0])
    logits = logits + priors * model.task.log_odds.to(model.device)
    torch.testing.assert_close(model.probabilities(batch), logits.sigmoid())


def test_hgclrs_bias_follows_the_path_between_two_labels(bert):
    model, _ = start("hgclr", bert)
    graph, node = model.graph, model.task.taxonomy.find
    path = [node(name) for name in ("apple", "fruit", "tool", "saw")]
    across = graph.distance_bias[4] + graph.edge_weights[path].mean()
    siblings = graph.distance_bias[2] + graph.edge_weights[[node("apple"), node("lemon")]].mean()
    found = graph.bias()[node("apple"), [node("saw"), node("lemon"), node("apple")]]
    torch.testing.assert_close(found, torch.stack([across, siblings, graph.distance_bias[0]]))


def test_hgclrs_gates_are_hard_yet_train_the_graph_which_prediction_ignores(bert):
    model, batch = start("hgclr", bert, keep_above=0.3)
    gates = model.gates(model.table(batch["pieces"].values), batch.targets)
    assert set(gates.unique().tolist()) == {0, 1}
    gates.sum().backward()
    assert model.graph.edge_weights.grad.any() and model.graph.distance_bias.grad.any()
    logits, features = model(batch), model.label_features()
    model.graph.edge_weights.data[0] += 3
    assert differs(features, model.label_features()) and torch.equal(logits, model(batch))


def test_the_twin_loss_picks_each_twin_among_the_others():
    vectors = torch.eye(2)
    assert twin_loss(vectors, 3 * vectors, 1).item() == pytest.approx(math.log(math.e + 2) - 1)


@pytest.mark.parametrize("two_way", [True, False])
def test_hpts_prompt_hears_its_levels_labels_only_over_two_way_edges(bert, two_way):
    model, _ = start("hpt", bert, two_way=two_way)
    before = model.prompt()
    model.label_vectors.data[model.task.taxonomy.find("saw")] += torch.randn_like(model.slot)
    changed = [differs(*rows) for rows in zip(before, model.prompt(), strict=True)]
    assert changed == [False, False, two_way, False, False]


def test_hpt_scores_each_label_at_its_levels_slot(bert):
    model, batch = start("hpt", bert)
    ids, lengths = batch["pieces"]
    vectors = torch.cat([model.table(ids[0, : lengths[0] - 1]), model.prompt()])[None]
    slots = model.head(model.network(inputs_embeds=vectors).last_hidden_state[0, [-4, -2]])
    expected = (slots[model.depths - 1] * model.label_vectors).sum(1)
    torch.testing.assert_close(model(batch)[0], expected, atol=1e-4, rtol=0)


def test_hpt_hides_words_alone(bert):
    model, batch = start("hpt", bert, hidden_words=0.9)
    texts = batch["pieces"]
    corrupted, chosen = model.corrupted(texts)
    assert (texts.values[chosen] > model.mask_id).all()  # The special tokens have the lowest ids.
    assert torch.equal(corrupted.values[~chosen], texts.values[~chosen])
    assert 0.6 < (corrupted.values[chosen] == model.mask_id).float().mean() < 1


def test_hbgls_step_sees_only_the_levels_above_it(bert):
    model, batch = start("hbgl", bert)
    given = model.step_targets(batch.targets)[0] @ model.symbols()
    before = model.step_logits(batch["pieces"], given)
    for level in range(3):
        other = given.clone()
        other[:, level] = torch.randn_like(given[:, level])
        after = model.step_logits(batch["pieces"], other)
        assert [differs(before[:, k], after[:, k]) for k in range(3)] == [
            k > level for k in range(3)
        ]
    torch.testing.assert_close(model.step_logits(batch["pieces"], given[:, :2]), before[:, :2])


def test_hbgl_first_trains_the_label_vectors_alone_along_the_tree(bert):
    fitted, stages = toy.stages("hbgl", bert, lambda stage: toy.weights(stage.module), epochs=1)
    (_, before, after), (_, _, end) = stages
    assert [n for n in before if not torch.equal(before[n], after[n])] == ["label_vectors.weight"]
    assert not toy.same(after, end, "network.encoder")
    model = fitted._predictor.model
    tokens = ["[CLS]", *model.task.taxonomy.names, "[SEP]"]
    heard = model.tree_mask()[tokens.index("fruit")].nonzero()[:, 0]
    assert [tokens[n] for n in heard] == ["[CLS]", "fruit > apple", "fruit > lemon"]


def test_a_long_text_leaves_room_for_the_prompt_and_keeps_its_end(bert):
    model, _ = start("hpt", bert)
    ids, lengths = model.truncated(Padded(torch.full((1, 510), 9), torch.tensor([510])), 4)
    assert ids.shape == (1, 506) and lengths.tolist() == [506] and ids[0, -1] == model.end_id


def test_the_stored_head_is_the_pretrained_one_and_none_is_refused(bert, encoder):
    from transformers import AutoModelForMaskedLM

    model, batch = start("hpt", bert)
    ids = batch["pieces"].values[:1]
    states = model.network(input_ids=ids).last_hidden_state
    expected = AutoModelForMaskedLM.from_pretrained(bert).to(ids.device)(input_ids=ids).logits
    torch.testing.assert_close(model.head.word_logits(states, model.table.weight), expected)
    with pytest.raises(InputError, match="needs an encoder with a masked-language head"):
        toy.fitted("hbgl", encoder)


@pytest.mark.parametrize("name", ["hgclr", "hpt", "hbgl"])
def test_distilbert_serves_too(bert, tmp_path, name):
    from transformers import AutoTokenizer, DistilBertConfig, DistilBertForMaskedLM

    tokenizer = AutoTokenizer.from_pretrained(bert)
    config = DistilBertConfig(
        vocab_size=len(tokenizer), dim=16, n_layers=1, n_heads=2, hidden_dim=16
    )
    DistilBertForMaskedLM(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = toy.fitted(name, tmp_path, epochs=1)._predictor
    together = model.scores(["apple", "old heavy hammer nail"])
    torch.testing.assert_close(together[:1], model.scores(["apple"]), atol=1e-4, rtol=0)
