"""What PyTorch's tutorials write, and what to write here. errors.py turns it into messages.

A name that means the same in NumPy needs no entry. The tests compare the entries with PyTorch's
values. There `x` is a 2 × 3 result, `w` a parameter, `y` labels, `p` probabilities, `mask`
booleans, `images` a batch, and `rng` a NumPy generator. A note may follow, after a `#`.
"""

import re

_ARRAY = "  # Labels, masks and indices are plain NumPy arrays."
_NO_DEVICE = "  # Everything runs on the CPU, so leave it out."
_RNG = "  # Here rng is np.random.default_rng()."
_LOSS = "  # A loss is a function, with no object to make first."
_LOGITS = "  # It takes logits, so leave log_softmax out of the model."
_CHANNELS = "  # Channels and features are on the last axis."
_BATCHES = "  # Call it anew for each epoch. The rng, from np.random.default_rng(), shuffles."
_IN_PLACE = "  # For a parameter, do that inside `with tg.no_grad():`."
_TO_TRAIN = "To train it, put it in a tg.Tensor."
_BATCH_FIRST = "The batch comes first, where PyTorch's default is time."

# For both `torch.f(x, ...)` and `x.f(...)`.
_FUNCTIONS = {
    "max(x, 1)": "x.max(axis=1), x.argmax(axis=1)",
    "min(x, 1)": "x.min(axis=1), x.argmin(axis=1)",
    "var(x)": "x.var(ddof=1)",
    "std(x)": "x.std(ddof=1)",
    "median(x)": "np.sort(x, None)[(x.size - 1) // 2]",
    "norm(x)": "np.linalg.norm(x)",
    "pow(x, 2)": "x**2",
    "rsqrt(x)": "x**-0.5",
    "equal(x, x)": "np.array_equal(x, x)",
    "clamp(x, 0, 2)": "x.clip(0, 2)",
    "mm(x, x.T)": "x @ x.T",
    "bmm(x, x.mT)": "x @ x.mT",
    "t(x)": "x.T",
    "transpose(x, 0, 1)": "x.swapaxes(0, 1)",
    "permute(x, (1, 0))": "x.transpose(1, 0)",
    "flatten(x, 1)": "x.reshape(len(x), -1)",
    "unsqueeze(x, 1)": "np.expand_dims(x, 1)",
    "chunk(x, 3, dim=1)": "np.split(x, 3, axis=1)",
    "split(x, 1, dim=1)": "np.split(x, 3, axis=1)  # NumPy counts the parts, not their length.",
    "repeat_interleave(x, 2, dim=1)": "x.repeat(2, axis=1)",
    "gather(x, 1, y[:, None])": "np.take_along_axis(x, y[:, None], axis=1)",
    "topk(x, 2)": "np.sort(x)[..., ::-1][..., :2], np.argsort(-x)[..., :2]",
    "nonzero(x)": "np.argwhere(x)",
    "numel(x)": "x.size",
    "clone(x)": "x.copy()",
    "multinomial(x, 1)": f"np.array([rng.choice(len(p), 1, p=p / p.sum()) for p in x.data]){_RNG}",
}

SPELLINGS = {
    **{f"torch.{call}": ours for call, ours in _FUNCTIONS.items()},
    **{"x." + re.sub(r"\(x(, )?", "(", call, count=1): ours for call, ours in _FUNCTIONS.items()},
    # Tensors
    "x.view(3, 2)": "x.reshape(3, 2)",
    "x.expand(4, 2, 3)": "np.broadcast_to(x, (4, 2, 3))",
    "x.contiguous()": "x  # Any tensor can be reshaped, so leave it out.",
    "x.masked_fill(mask, -np.inf)": "np.where(mask, -np.inf, x)",
    "x.masked_fill_(mask, -np.inf)": f"x[mask] = -np.inf{_IN_PLACE}",
    "x.dim()": "x.ndim",
    "x.values": "x  # max, min and np.sort give only the values.",
    "x.indices": "x.argmax(axis=1)  # max and min give only the values.",
    "x.grad_fn": "x.op",
    "x.is_leaf": "x.op is None",
    "x.requires_grad_()": "x.requires_grad = True",
    "x.to(torch.float32)": "x.astype(np.float32)  # For a device, leave it out.",
    "x.float()": "x.astype(np.float32)",
    "x.long()": f"x.astype(int){_ARRAY}",
    "x.bool()": f"x != 0{_ARRAY}",
    "x.cpu()": f"x{_NO_DEVICE}",
    "x.cuda()": f"x{_NO_DEVICE}",
    "x.device": f"None{_NO_DEVICE}",
    "x.zero_()": f"x[...] = 0{_IN_PLACE}",
    "x.fill_(1)": f"x[...] = 1{_IN_PLACE}",
    "x.copy_(x + 1)": f"x[...] = x + 1{_IN_PLACE}",
    "x.add_(1)": f"x += 1{_IN_PLACE}",
    "x.sub_(1)": f"x -= 1{_IN_PLACE}",
    "x.mul_(2)": f"x *= 2{_IN_PLACE}",
    "x.clamp_(0, 2)": f"x[...] = x.clip(0, 2){_IN_PLACE}",
    "x.normal_(0, 0.02)": f"x[...] = np.random.default_rng().normal(0, 0.02, x.shape){_IN_PLACE}",
    # Making them, and the rest of `torch`
    "torch.tensor([1.0, 2.0])": f"tg.Tensor([1.0, 2.0]){_ARRAY}",
    "torch.from_numpy(np.ones(2))": f"tg.Tensor(np.ones(2)){_ARRAY}",
    "torch.randn(2, 3)": f"rng.normal(size=(2, 3)){_RNG} {_TO_TRAIN}",
    "torch.randn_like(x)": f"rng.standard_normal(x.shape, x.dtype){_RNG}",
    "torch.rand(2, 3)": f"rng.random((2, 3)){_RNG} {_TO_TRAIN}",
    "torch.normal(0, 1, (2, 3))": f"rng.normal(0, 1, (2, 3)){_RNG}",
    "torch.randint(0, 9, (2,))": f"rng.integers(0, 9, 2){_RNG}",
    "torch.randperm(9)": f"rng.permutation(9){_RNG}",
    "torch.Generator().manual_seed(0)": "rng = np.random.default_rng(0)",
    "torch.cat([x, x], dim=1)": "np.concatenate([x, x], axis=1)",
    "torch.sort(x)": "np.sort(x), np.argsort(x)",
    "torch.float": "np.float32",
    "torch.device('cpu')": f"None{_NO_DEVICE}",
    "torch.cuda.is_available()": f"False{_NO_DEVICE}",
    "torch.autograd.grad(x.sum(), x)": "tg.grad(lambda x: x.sum())(x)  # For an op, see tg.Op.",
    "torch.utils.data.DataLoader(dataset, 32)": (
        f"for x_batch, y_batch in tg.data.batches(x.data, y, 32, rng): ...{_BATCHES}"
    ),
    # Modules
    "model.to(torch.float32)": "model.astype(np.float32)  # For a device, leave it out.",
    "model.cpu()": f"model{_NO_DEVICE}",
    "model.cuda()": f"model{_NO_DEVICE}",
    "model.register_buffer('mask', mask)": "model.mask = mask  # Any array is a buffer.",
    "model.modules()": "[module for _, module in model.named_modules()]",
    "model.children()": "list(model)  # That is for a Sequential. Or see named_modules().",
    "model.apply(print)": "for _, module in model.named_modules(): print(module)",
    "nn.Parameter(x)": "tg.Tensor(x.detach(), requires_grad=True)",
    "nn.ModuleList([nn.ReLU()])": "[nn.ReLU()]  # Layers are found in a plain list.",
    "nn.ModuleDict({'a': nn.ReLU()})": "{'a': nn.ReLU()}  # Layers are found in a plain dict.",
    "nn.Identity()": "nn.Sequential()",
    "nn.SiLU()": "lambda x: x * tg.sigmoid(x)",
    "nn.LogSoftmax(dim=-1)": "tg.log_softmax",
    "nn.BatchNorm1d(3)": f"nn.BatchNorm(3){_CHANNELS}",
    "nn.BatchNorm2d(2)": f"nn.BatchNorm(2){_CHANNELS}",
    "nn.Dropout2d(0.5)": "nn.Dropout(0.5)  # It drops single elements, not whole channels.",
    "nn.AdaptiveAvgPool2d(1)": f"lambda x: x.mean(axis=(1, 2), keepdims=True){_CHANNELS}",
    "nn.LSTM(3, 4)": f"nn.GRU(3, 4)  # {_BATCH_FIRST} Chapter 9 builds an LSTM.",
    "nn.MultiheadAttention(4, 2)": (
        "nn.SelfAttention(4, n_heads=2)  # Or, for two sequences, CrossAttention. "
        f"{_BATCH_FIRST} The mask is False for padding, the inverse of key_padding_mask."
    ),
    "nn.CrossEntropyLoss()": f"tg.cross_entropy{_LOSS}",
    "nn.NLLLoss()": f"tg.cross_entropy{_LOGITS}",
    "nn.MSELoss()": f"tg.mse_loss{_LOSS}",
    "nn.L1Loss()": f"lambda a, b: np.abs(a - b).mean(){_LOSS}",
    "nn.BCEWithLogitsLoss()": f"tg.binary_cross_entropy{_LOSS}",
    "nn.BCELoss()": f"lambda p, y: tg.binary_cross_entropy(p, y, from_logits=False){_LOSS}",
    "nn.utils.clip_grad_norm_([w], 1.0)": "tg.optim.clip_grad_norm([w], 1.0)",
    "init.zeros_(w)": "w.data[...] = 0",
    "init.constant_(w, 0.5)": "w.data[...] = 0.5",
    "init.normal_(w, 0, 0.02)": f"w.data = rng.normal(0, 0.02, w.shape){_RNG}",
    "init.uniform_(w, -1, 1)": f"w.data = rng.uniform(-1, 1, w.shape){_RNG}",
    "init.xavier_uniform_(w)": "w.data = nn.init.glorot_uniform(w.shape)  # Layers start so.",
    "init.kaiming_normal_(w)": f"w.data = rng.normal(0, (2 / w[..., 0].size)**0.5, w.shape){_RNG}",
    # torch.nn.functional
    **{f"F.{name}(x)": f"tg.{name}(x)" for name in ("relu", "leaky_relu", "sigmoid")},
    "F.gelu(x, approximate='tanh')": "tg.gelu(x)  # It is always the tanh form.",
    "F.tanh(x)": "np.tanh(x)",
    "F.silu(x)": "x * tg.sigmoid(x)",
    "F.softplus(x)": "np.logaddexp(0, x)",
    "F.softmax(x, dim=1)": "tg.softmax(x, axis=1)",
    "F.log_softmax(x, dim=1)": "tg.log_softmax(x, axis=1)",
    "F.cross_entropy(x, y)": "tg.cross_entropy(x, y)",
    "F.nll_loss(x.log_softmax(1), y)": f"tg.cross_entropy(x, y){_LOGITS}",
    "F.mse_loss(x, x * 2)": "tg.mse_loss(x, x * 2)",
    "F.binary_cross_entropy_with_logits(x, p)": "tg.binary_cross_entropy(x, p)",
    "F.binary_cross_entropy(p, 1 - p)": "tg.binary_cross_entropy(p, 1 - p, from_logits=False)",
    "F.one_hot(y, 3)": "tg.data.one_hot(y, 3)",
    "F.normalize(x)": "x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)",
    "F.pad(x, (1, 1))": "np.pad(x, [(0, 0), (1, 1)])",
    "F.dropout(x, 0.5)": "nn.Dropout(0.5)(x)  # Make it an attribute, so that eval() finds it.",
    "F.layer_norm(x, (3,))": "nn.LayerNorm(3)(x)  # Make it an attribute, so that it is trained.",
    "F.max_pool2d(images, 2)": f"nn.MaxPool2d(2)(images){_CHANNELS}",
    "F.avg_pool2d(images, 2)": f"nn.AvgPool2d(2)(images){_CHANNELS}",
    "F.scaled_dot_product_attention(x, x, x)": "tg.softmax(x @ x.mT / np.sqrt(x.shape[-1])) @ x",
    # Optimizers
    "optimizer.param_groups[0]['lr']": "optimizer.lr",
    "optim.lr_scheduler.ExponentialLR(optimizer, 0.9)": "optimizer.lr *= 0.9  # Set lr yourself.",
    "optim.RMSprop([w])": "optim.Adam([w], 0.01, betas=(0, 0.99))  # It adds bias correction.",
    "optim.LBFGS([w])": "optim.conjugate_gradient(lambda: (w**2).sum(), [w])",
}

KEYWORDS = {"dim": "axis=", "keepdim": "keepdims=", "unbiased": "ddof=1, or ddof=0 for False"}
