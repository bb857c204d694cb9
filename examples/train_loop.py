"""The plain training loop: a small network learns the three species of iris."""

import numpy as np

import tinygrad_iris as tg
from tinygrad_iris.nn import Linear, ReLU, Sequential, Standardize

tg.manual_seed(0)
rng = np.random.default_rng(0)
train, test = tg.data.train_test_split(tg.data.load_iris())

model = Sequential(Standardize(train.x), Linear(4, 16), ReLU(), Linear(16, 3))
optimizer = tg.optim.Adam(model.parameters(), lr=0.01)

for epoch in range(1, 51):
    model.train()  # it matters once the model has a Dropout or a BatchNorm
    for x, y in tg.data.batches(train.x, train.y, 32, rng):
        optimizer.zero_grad()  # forget the last batch's gradients
        loss = tg.cross_entropy(model(x), y)  # the forward pass builds the graph
        loss.backward()  # the backward pass fills in each parameter's .grad
        optimizer.step()  # each parameter moves against its gradient

    if epoch % 10 == 0:
        model.eval()
        with tg.no_grad():  # measuring needs no graph
            train_loss = tg.cross_entropy(model(train.x), train.y)
            accuracy = tg.accuracy(model(test.x), test.y)
        print(f"epoch {epoch}: training loss {train_loss:.3f}, test accuracy {accuracy:.0%}")
