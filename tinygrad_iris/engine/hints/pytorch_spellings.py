"""What PyTorch's tutorials write, and what to write here. hints.py turns it into error messages.

The tests run every entry. There `x` is a 2 × 3 tensor, `y` its labels, `mask` booleans of its
shape, `images` a batch, and `rng` a NumPy generator. A note may follow, after a `#`.
"""

import re

_ARRAY = "  # Labels, masks and indices are plain NumPy arrays."
_NO_DEVICE = "  # Everything runs on the CPU, so leave it out."
_RNG = "  # Here rng is np.random.default_rng()."
_LOSS = "  # A loss is a function, with no object to make first."
_LOGITS = "  # It takes logits, so leave log_softmax out of the model."
_CHANNELS = "  # Channels and features are on the last axis."
_BATCHES = "  # Call it anew for each epoch. The rng, from np.random.default_rng(), shuffles."
_TO_TRAIN = "To train it, put it in a tg.Tensor."

# Each of these is a function of NumPy's, of one tensor or of two.
_UNARY = "sin cos tan sinh cosh tanh exp expm1 log log2 log10 log1p sqrt square abs sign"
_UNARY += " reciprocal floor ceil round isnan isfinite trace tril triu"
_BINARY = "add maximum minimum allclose isclose"
_REDUCTIONS = "sum mean prod cumsum argmax argmin argsort all any"

# For both `torch.f(x, ...)` and `x.f(...)`.
_FUNCTIONS = {
    **{f"{name}(x)": f"np.{name}(x)" for name in _UNARY.split()},
    **{f"{name}(x, x)": f"np.{name}(x, x)" for name in _BINARY.split()},
    **{f"{name}(x, dim=1)": f"x.{name}(axis=1)" for name in _REDUCTIONS.split()},
    "max(x, 1)": "x.max(axis=1), x.argmax(axis=1)",
    "min(x, 1)": "x.min(axis=1), x.argmin(axis=1)",
    "amax(x, 1)": "x.max(axis=1)",
    "var(x)": "x.var(ddof=1)",
    "std(x)": "x.std(ddof=1)",
    "norm(x)": "np.linalg.norm(x)",
    "sub(x, x)": "x - x",
    "mul(x, x)": "x * x",
    "div(x, x)": "x / x",
    "neg(x)": "-x",
    "pow(x, 2)": "x**2",
    "rsqrt(x)": "x**-0.5",
    "eq(x, 1)": "x == 1",
    "ne(x, 1)": "x != 1",
    "gt(x, 1)": "x > 1",
    "lt(x, 1)": "x < 1",
    "equal(x, x)": "np.array_equal(x, x)",
    "clamp(x, 0, 1)": "x.clip(0, 1)",
    "matmul(x, x.T)": "x @ x.T",
    "mm(x, x.T)": "x @ x.T",
    "bmm(x, x.mT)": "x @ x.mT",
    "t(x)": "x.T",
    "transpose(x, 0, 1)": "x.swapaxes(0, 1)",
    "permute(x, (1, 0))": "x.transpose(1, 0)",
    "reshape(x, (3, 2))": "x.reshape(3, 2)",
    "flatten(x, 1)": "x.reshape(len(x), -1)",
    "squeeze(x)": "x.squeeze()",
    "unsqueeze(x, 1)": "np.expand_dims(x, 1)",
    "flip(x, [1])": "np.flip(x, 1)",
    "chunk(x, 3, dim=1)": "np.split(x, 3, axis=1)",
    "split(x, 1, dim=1)": "np.split(x, 3, axis=1)  # NumPy counts the parts, not their length.",
    "unbind(x)": "list(x)",
    "repeat_interleave(x, 2, dim=1)": "x.repeat(2, axis=1)",
    "gather(x, 1, y[:, None])": "np.take_along_axis(x, y[:, None], axis=1)",
    "index_select(x, 1, y)": "x.take(y, axis=1)",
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
    "x.view_as(x.T)": "x.reshape(x.T.shape)",
    "x.expand(4, 2, 3)": "np.broadcast_to(x, (4, 2, 3))",
    "x.expand_as(x)": "np.broadcast_to(x, x.shape)",
    "x.contiguous()": "x  # Any tensor can be reshaped, so leave it out.",
    "x.masked_fill(mask, -np.inf)": "np.where(mask, -np.inf, x)",
    "x.masked_fill_(mask, -np.inf)": "x = np.where(mask, -np.inf, x)",
    "x.dim()": "x.ndim",
    "x.nelement()": "x.size",
    "x.values": "x  # max, min and np.sort give only the values.",
    "x.indices": "x.argmax(axis=1)  # max and min give only the values.",
    "x.grad_fn": "x.op",
    "x.is_leaf": "x.op is None",
    "x.requires_grad_()": "x.requires_grad = True",
    "x.detach_()": "x = x.detach()",
    "x.to(torch.float32)": "x.astype(np.float32)  # For a device, leave it out.",
    "x.type(torch.float32)": "x.astype(np.float32)",
    "x.float()": "x.astype(np.float32)",
    "x.double()": "x.astype(np.float64)",
    "x.long()": f"x.astype(int){_ARRAY}",
    "x.int()": f"x.astype(int){_ARRAY}",
    "x.bool()": f"x != 0{_ARRAY}",
    "x.cpu()": f"x{_NO_DEVICE}",
    "x.cuda()": f"x{_NO_DEVICE}",
    "x.device": f"None{_NO_DEVICE}",
    "x.zero_()": "x.data[...] = 0",
    "x.fill_(1)": "x.data[...] = 1",
    "x.copy_(x + 1)": "x.data = (x + 1).detach()",
    "x.add_(1)": "x.data += 1",
    "x.sub_(1)": "x.data -= 1",
    "x.mul_(2)": "x.data *= 2",
    "x.clamp_(0, 1)": "x.data = x.data.clip(0, 1)",
    "x.normal_(0, 0.02)": f"x.data = rng.normal(0, 0.02, x.shape){_RNG}",
    "x.uniform_(-1, 1)": f"x.data = rng.uniform(-1, 1, x.shape){_RNG}",
    # Making them, and the rest of `torch`
    "torch.tensor([1.0, 2.0])": f"tg.Tensor([1.0, 2.0]){_ARRAY}",
    "torch.as_tensor([1.0, 2.0])": f"tg.Tensor([1.0, 2.0]){_ARRAY}",
    "torch.from_numpy(np.ones(2))": f"tg.Tensor(np.ones(2)){_ARRAY}",
    "torch.FloatTensor([1.0, 2.0])": "tg.Tensor(np.float32([1.0, 2.0]))",
    "torch.LongTensor([1, 2])": f"np.array([1, 2]){_ARRAY}",
    "torch.zeros(2, 3)": f"np.zeros((2, 3))  # {_TO_TRAIN}",
    "torch.ones(2, 3)": f"np.ones((2, 3))  # {_TO_TRAIN}",
    "torch.empty(2, 3)": "np.zeros((2, 3))",
    "torch.full((2, 3), 0.5)": "np.full((2, 3), 0.5)",
    "torch.zeros_like(x)": "np.zeros_like(x)",
    "torch.ones_like(x)": "np.ones_like(x)",
    "torch.full_like(x, 0.5)": "np.full_like(x, 0.5)",
    "torch.eye(3)": "np.eye(3)",
    "torch.arange(3)": "np.arange(3)",
    "torch.linspace(0, 1, 5)": "np.linspace(0, 1, 5)",
    "torch.randn(2, 3)": f"rng.normal(size=(2, 3)){_RNG} {_TO_TRAIN}",
    "torch.randn_like(x)": f"rng.standard_normal(x.shape, x.dtype){_RNG}",
    "torch.rand(2, 3)": f"rng.random((2, 3)){_RNG} {_TO_TRAIN}",
    "torch.rand_like(x)": f"rng.random(x.shape, x.dtype){_RNG}",
    "torch.normal(0, 1, (2, 3))": f"rng.normal(0, 1, (2, 3)){_RNG}",
    "torch.randint(0, 9, (2,))": f"rng.integers(0, 9, 2){_RNG}",
    "torch.randperm(9)": f"rng.permutation(9){_RNG}",
    "torch.Generator().manual_seed(0)": "rng = np.random.default_rng(0)",
    "torch.cat([x, x], dim=1)": "np.concatenate([x, x], axis=1)",
    "torch.stack([x, x], dim=1)": "np.stack([x, x], axis=1)",
    "torch.where(mask, x, 0)": "np.where(mask, x, 0)",
    "torch.sort(x)": "np.sort(x), np.argsort(x)",
    "torch.diag(x[0])": "np.diag(x[0])",
    "torch.dot(x[0], x[1])": "x[0] @ x[1]",
    "torch.outer(x[0], x[1])": "np.outer(x[0], x[1])",
    "torch.einsum('ij->j', x)": "np.einsum('ij->j', x)",
    "torch.linalg.norm(x)": "np.linalg.norm(x)",
    **{
        f"torch.{name}": f"np.{name}"
        for name in ("float32", "float64", "int64", "bool", "pi", "inf")
    },
    "torch.float": "np.float32",
    "torch.double": "np.float64",
    "torch.long": f"int{_ARRAY}",
    "torch.device('cpu')": f"None{_NO_DEVICE}",
    "torch.cuda.is_available()": f"False{_NO_DEVICE}",
    "torch.inference_mode()": "tg.no_grad()",
    "torch.autograd.grad(x.sum(), x)": "tg.grad(lambda x: x.sum())(x)  # For an op, see tg.Op.",
    "torch.utils.data.DataLoader(dataset, 32)": (
        f"for x_batch, y_batch in tg.data.batches(x.data, y, 32, rng): ...{_BATCHES}"
    ),
    # Modules
    "model.to(torch.float32)": "model.astype(np.float32)  # For a device, leave it out.",
    "model.float()": "model.astype(np.float32)",
    "model.double()": "model.astype(np.float64)",
    "model.cpu()": f"model{_NO_DEVICE}",
    "model.cuda()": f"model{_NO_DEVICE}",
    "model.register_buffer('mask', mask)": "model.mask = mask  # Any array is a buffer.",
    "model.register_parameter('w', None)": "model.w = tg.Tensor(np.ones(3), requires_grad=True)",
    "model.add_module('head', nn.Linear(3, 3))": "model.head = nn.Linear(3, 3)",
    "model.append(nn.ReLU())": "model = nn.Sequential(*model, nn.ReLU())",
    "model.modules()": "[module for _, module in model.named_modules()]",
    "model.children()": "list(model)  # That is for a Sequential. Or see named_modules().",
    "model.apply(print)": "for _, module in model.named_modules(): print(module)",
    "nn.Parameter(x)": "tg.Tensor(x.detach(), requires_grad=True)",
    "nn.ParameterList([x])": "[x]  # Parameters are found in a plain list.",
    "nn.ModuleList([nn.ReLU()])": "[nn.ReLU()]  # Layers are found in a plain list.",
    "nn.ModuleDict({'a': nn.ReLU()})": "{'a': nn.ReLU()}  # Layers are found in a plain dict.",
    "nn.Identity()": "nn.Sequential()",
    "nn.ReLU(True)": "nn.ReLU()",
    "nn.LeakyReLU(0.2, True)": "nn.LeakyReLU(0.2)",
    "nn.SiLU()": "lambda x: x * tg.sigmoid(x)",
    "nn.Softplus()": "lambda x: np.logaddexp(0, x)",
    "nn.LogSoftmax(dim=-1)": "tg.log_softmax",
    "nn.Flatten(1)": "nn.Flatten()",
    "nn.BatchNorm1d(3)": f"nn.BatchNorm(3){_CHANNELS}",
    "nn.BatchNorm2d(3)": f"nn.BatchNorm(3){_CHANNELS}",
    "nn.Dropout2d(0.5)": "nn.Dropout(0.5)  # It drops single elements, not whole channels.",
    "nn.MaxPool2d(2, 2)": "nn.MaxPool2d(2)  # The stride is always the size.",
    "nn.AvgPool2d(2)": "lambda x: sum(x[:, i::2, j::2] for i in (0, 1) for j in (0, 1)) / 4",
    "nn.AdaptiveAvgPool2d(1)": f"lambda x: x.mean(axis=(1, 2), keepdims=True){_CHANNELS}",
    "nn.LSTM(3, 4)": "nn.GRU(3, 4)  # Or write the LSTM, as chapter 9 of the course does.",
    "nn.MultiheadAttention(4, 2)": "nn.SelfAttention(4, n_heads=2)  # Call it on x alone.",
    "nn.CrossEntropyLoss()": f"tg.cross_entropy{_LOSS}",
    "nn.NLLLoss()": f"tg.cross_entropy{_LOGITS}",
    "nn.MSELoss()": f"tg.mse_loss{_LOSS}",
    "nn.L1Loss()": f"lambda a, b: np.abs(a - b).mean(){_LOSS}",
    "nn.BCEWithLogitsLoss()": f"tg.binary_cross_entropy{_LOSS}",
    "nn.BCELoss()": f"lambda p, y: tg.binary_cross_entropy(p, y, from_logits=False){_LOSS}",
    "nn.utils.clip_grad_norm_(model.parameters(), 1.0)": (
        "tg.optim.clip_grad_norm(model.parameters(), 1.0)"
    ),
    "init.zeros_(x)": "x.data[...] = 0",
    "init.ones_(x)": "x.data[...] = 1",
    "init.constant_(x, 0.5)": "x.data[...] = 0.5",
    "init.normal_(x, 0, 0.02)": f"x.data = rng.normal(0, 0.02, x.shape){_RNG}",
    "init.uniform_(x, -1, 1)": f"x.data = rng.uniform(-1, 1, x.shape){_RNG}",
    "init.xavier_uniform_(x)": "x.data = nn.init.glorot_uniform(x.shape)  # Layers start so.",
    "init.kaiming_normal_(x)": (
        f"x.data = rng.normal(0, np.sqrt(2 / x[..., 0].size), x.shape){_RNG}"
    ),
    # torch.nn.functional
    **{f"F.{name}(x)": f"tg.{name}(x)" for name in ("relu", "leaky_relu", "sigmoid")},
    "F.gelu(x)": "tg.gelu(x)  # It is the tanh form.",
    "F.tanh(x)": "np.tanh(x)",
    "F.silu(x)": "x * tg.sigmoid(x)",
    "F.softplus(x)": "np.logaddexp(0, x)",
    "F.softmax(x, dim=1)": "tg.softmax(x, axis=1)",
    "F.log_softmax(x, dim=1)": "tg.log_softmax(x, axis=1)",
    "F.cross_entropy(x, y)": "tg.cross_entropy(x, y)",
    "F.nll_loss(x.log_softmax(1), y)": f"tg.cross_entropy(x, y){_LOGITS}",
    "F.mse_loss(x, x * 2)": "tg.mse_loss(x, x * 2)",
    "F.l1_loss(x, x * 2)": "np.abs(x - x * 2).mean()",
    "F.binary_cross_entropy_with_logits(x, x / 9)": "tg.binary_cross_entropy(x, x / 9)",
    "F.binary_cross_entropy(x / 9, x / 9)": (
        "tg.binary_cross_entropy(x / 9, x / 9, from_logits=False)"
    ),
    "F.one_hot(y, 3)": "tg.data.one_hot(y, 3)",
    "F.normalize(x)": "x / np.linalg.norm(x, axis=1, keepdims=True)",
    "F.pad(x, (1, 1))": "np.pad(x, [(0, 0), (1, 1)])",
    "F.linear(x, x)": "x @ x.T",
    "F.dropout(x, 0.5)": "nn.Dropout(0.5)(x)  # Make it an attribute, so that eval() finds it.",
    "F.layer_norm(x, (3,))": "nn.LayerNorm(3)(x)  # Make it an attribute, so that it is trained.",
    "F.max_pool2d(images, 2)": f"nn.MaxPool2d(2)(images){_CHANNELS}",
    "F.scaled_dot_product_attention(x, x, x)": "tg.softmax(x @ x.mT / np.sqrt(x.shape[-1])) @ x",
    # Optimizers
    "optimizer.param_groups[0]['lr']": "optimizer.lr",
    "optim.lr_scheduler.ExponentialLR(optimizer, 0.9)": (
        "optimizer.lr *= 0.9  # For any schedule, set lr yourself between the steps."
    ),
    "optim.RMSprop(model.parameters())": (
        "optim.Adam(model.parameters(), 0.01, betas=(0, 0.99))  # It adds bias correction."
    ),
    "optim.LBFGS([x])": "optim.conjugate_gradient(lambda: (x**2).sum(), [x])",
}

# For each of PyTorch's keywords: the advice, and an example of it.
KEYWORDS = {
    "weights_only": ("A file never holds code", "tg.load(path, model)"),
    "dim": ("Write axis=", "x.sum(axis=1)"),
    "keepdim": ("Write keepdims=", "x.sum(1, keepdims=True)"),
    "unbiased": ("Write ddof=", "x.var(ddof=1)"),
    "start_dim": ("Reshape it", "x.reshape(len(x), -1)"),
    "gradient": ("Write seed=", "x.backward(seed=mask)"),
    "retain_graph": ("The graph is always kept", "x[0, 0].backward()"),
    "create_graph": ("Nest tg.grad", "tg.grad(tg.grad(np.sin))(1.0)"),
    "set_to_none": ("Leave it out", "optimizer.zero_grad()"),
    "device": ("Leave it out", "nn.Linear(3, 3)"),
    "dtype": ("Convert with astype", "tg.Tensor([1, 2]).astype(np.float32)"),
    "inplace": ("Leave it out", "nn.ReLU()"),
    "approximate": ("It is always the tanh form", "nn.GELU()"),
    "kernel_size": ("Give only the size", "nn.MaxPool2d(2)"),
    "num_embeddings": ("Give the sizes by position", "nn.Embedding(9, 3)"),
    "input_size": ("Give the sizes by position", "nn.GRU(3, 4)"),
    "batch_first": ("The batch is always first", "nn.GRU(3, 4)"),
    "num_layers": ("Stack the layers", "nn.Sequential(nn.GRU(3, 3), nn.GRU(3, 3))"),
    "weight": ("Write weights=", "tg.cross_entropy(x, y, weights=[1, 2, 1])"),
    "ignore_index": ("Pick the samples that count", "tg.cross_entropy(x[y != -1], y[y != -1])"),
    "label_smoothing": (
        "Smooth the labels",
        "tg.cross_entropy(x, 0.9 * tg.data.one_hot(y, 3) + 0.1 / 3)",
    ),
}
