# Each target creates its environment when that is missing or out of date: .venv/ for the core, .conda/ for the hosts.

CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PYTHON ?= python3
PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal
CORE_TESTS := pixel_adapt tests/pixel_adapt
CLASSIC_TESTS := test_mappers or test_transforms or test_checkpoints or stock_trainers or stock_runners
RUN := PATH="$(CURDIR)/.conda/bin:$$PATH" PYTHONNOUSERSITE=1
PIP := $(RUN) python -m pip install --quiet --root-user-action=ignore --no-warn-conflicts

# The tests start many processes, and each would compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo demo-clouds test test-core test-hosts test-architectures test-classic test-lowest lint bench env env-seg

demo: .conda/.installed
	$(RUN) pixel-adapt study demo.yaml

demo-clouds: .conda/.installed-seg
	$(RUN) python tools/train_seg.py adapted_clouds.py

test: test-core test-hosts

# On the newest Python and libraries, for which the hosts have no build.
test-core: .venv/.installed
	OMP_NUM_THREADS=1 .venv/bin/python -m pytest $(PARALLEL) $(CORE_TESTS) tests/test_stored_files.py

test-hosts: .conda/.installed-seg
	$(RUN) OMP_NUM_THREADS=1 python -m pytest $(PARALLEL) $(addprefix --ignore ,$(CORE_TESTS)) tests d2_adapt mmseg_adapt

test-architectures: .conda/.installed-seg
	$(RUN) OMP_NUM_THREADS=1 python -m pytest $(PARALLEL) -m slow tests/mmseg_adapt

# The tests that lean on the hosts' versions. On several threads, since OpenCV 4.10 can hang PyTorch's there.
test-classic: .conda-classic/.installed
	PYTHONNOUSERSITE=1 timeout 900 .conda-classic/bin/python -m pytest tests/d2_adapt tests/mmseg_adapt \
		$(if $(ALL),--ignore-glob "*/test_shipped_configs.py",-k "$(CLASSIC_TESTS)")

# The tests that lean on the core's libraries. The hosts and the GANs depend on PyTorch, which the core does not declare.
test-lowest: .venv-lowest/.installed
	OMP_NUM_THREADS=1 .venv-lowest/bin/python -m pytest tests/test_stored_files.py \
		$(addprefix tests/pixel_adapt/,adapters cli io metrics methods/camera/test_codec_detection.py)

lint: .conda/.installed-seg
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

# PHOTOS='A B' names two folders of photographs, and PARTS some of the tables.
bench: .conda/.installed-seg
	$(PIP) --editable '.[bench]'
	$(RUN) python -m benchmarks.speed $(PARTS) $(if $(PHOTOS),--photos $(PHOTOS))

env: .conda/.installed

env-seg: .conda/.installed-seg

.venv/.installed: .python-version pyproject.toml setup.py
	$(PYTHON) -m venv --clear .venv
	.venv/bin/python -m pip install --quiet --editable '.[dev]' torch torchvision
	touch $@

.conda/.created: environment.yml
ifeq ($(CONDA),)
	@echo "Detectron2 comes from conda-forge, and there is no micromamba, mamba or conda on PATH." >&2
	@echo "Install one, such as Miniforge (https://github.com/conda-forge/miniforge), and run make again." >&2
	@exit 1
endif
	@echo "Creating the environment in .conda/; this takes a minute or two."
	rm -rf .conda
	"$(CONDA)" env create --yes --quiet --prefix "$(CURDIR)/.conda" --file environment.yml
	touch $@

.conda/.installed: .conda/.created pyproject.toml setup.py
	$(PIP) --editable '.[detectron2,dev]'
	touch $@

.conda/.installed-seg: .conda/.installed
	$(PIP) --editable '.[mmseg]'
	@command -v c++ >/dev/null || { echo "mmcv needs a C++ compiler. Install g++ or clang, and run make again." >&2; exit 1; }
	@echo "Compiling mmcv for this PyTorch, unless it is there; that takes about 8 minutes on 2 cores."
	$(PIP) --no-build-isolation --no-cache-dir --no-binary mmcv mmcv==2.1.0
	touch $@

.conda-classic/.installed: .ci/classic.yml pyproject.toml setup.py
	rm -rf .conda-classic
	"$(CONDA)" env create --yes --quiet --prefix "$(CURDIR)/.conda-classic" --file .ci/classic.yml
	PYTHONNOUSERSITE=1 .conda-classic/bin/python -m pip install --quiet --root-user-action=ignore \
		--editable '.[detectron2,mmseg]' hypothesis pytest numpy==1.23.5
	touch $@

# The lowest version of each dependency in pyproject.toml, over the classic environment's Python and PyTorch.
.venv-lowest/.installed: .conda-classic/.installed
	rm -rf .venv-lowest
	.conda-classic/bin/python -m venv --system-site-packages .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet --no-warn-conflicts pytest-xdist submitit \
		$$(sed -n 's/^    "\(.*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml)
	touch $@
