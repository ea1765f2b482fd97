# Trains each config with each seed, parses the test set, and prints a table of scores.
#
#   make -j2                          two runs at a time
#   make SEEDS="1 2 3"                trains only the seed that is new
#   make CONFIGS="parser-fast mine"   also configs/mine.yaml
#
# A step runs again only when its data, its config or its options have changed.

CONFIGS = parser-fast
SEEDS = 1 2

# A dependency treebank is named .conllu here, and a constituency treebank .ptb.
DATA = data_samples/parsing
TRAIN = $(DATA)/train.conllu $(DATA)/train.ptb
DEV = $(DATA)/dev.conllu $(DATA)/dev.ptb
TEST_dependency = $(DATA)/test.conllu
TEST_constituency = $(DATA)/test.ptb

# What the models predict. For one config alone, write: LAYERS_mine = dependency
LAYERS = dependency constituency

# Short runs suit the samples. On real data, empty this or give a time: --max-minutes 10
TRAIN_OPTIONS = --set epochs=8
THREADS = 1
RUNS = runs
STRUCTKIT = structkit

layers = $(or $(LAYERS_$1),$(LAYERS))
SCORES = $(foreach config,$(CONFIGS),$(foreach seed,$(SEEDS),$(foreach layer,$(call layers,$(config)),\
	$(RUNS)/$(config)/seed$(seed)/$(layer).json)))

.PHONY: all clean always
.DELETE_ON_ERROR:
.SUFFIXES:

all: $(RUNS)/results.txt
	@cat $<

clean:
	rm -rf $(RUNS)

# Make sees files change, not variables. These files change exactly when the variables do.
VALUES_train = $(TRAIN) $(DEV) $(TRAIN_OPTIONS)
VALUES_test = $(TEST_dependency) $(TEST_constituency)
VALUES_results = $(SCORES)
print_values = printf '%s\n' '$(subst ','\'',$(strip $(VALUES_$1)))'
if_changed = $(shell $(print_values) | cmp -s - $(RUNS)/$1.options || echo always)
$(RUNS)/train.options: $(call if_changed,train)
$(RUNS)/test.options: $(call if_changed,test)
$(RUNS)/results.options: $(call if_changed,results)
$(RUNS)/%.options:
	@mkdir -p $(@D); $(call print_values,$*) > $@

$(RUNS)/results.txt: $(SCORES) $(RUNS)/results.options
	$(STRUCTKIT) results $(SCORES) -o $@

# A config, and the files that it extends.
config_files = $(if $(wildcard $1),$1 $(call config_files,$(filter-out $2 $1,\
	$(shell awk '/^extends:/ {print $$2}' $1 | tr -d '\r\042\047')),$2 $1))

# $1 is a config, $2 a seed and $3 their folder. A run that was killed goes on from its checkpoint,
# unless that is older than what the run depends on.
define run
$3/model: configs/$1.yaml $(call config_files,configs/$1.yaml) $(TRAIN) $(DEV) $(RUNS)/train.options
	@mkdir -p $3; for input in $$^; do if [ $$$$input -nt $$@.partial ]; then rm -f $$@.partial; fi; done
	$(STRUCTKIT) train --config $$< $(TRAIN:%=--train %) $(DEV:%=--dev %) --seed $2 --threads $(THREADS) \
		$(TRAIN_OPTIONS) $$$$(test -e $$@.partial && echo --resume) -o $$@ 2> $3/train.log \
		|| { tail -n 5 $3/train.log >&2; exit 1; }

$3/dependency.conllu: $3/model $(TEST_dependency) $(RUNS)/test.options
	$(STRUCTKIT) decode --model $$< $(TEST_dependency) --threads $(THREADS) --output-dependency $$@

$3/constituency.ptb: $3/model $(TEST_constituency) $(RUNS)/test.options
	$(STRUCTKIT) decode --model $$< $(TEST_constituency) --threads $(THREADS) --output-constituency $$@

$3/dependency.json: $3/dependency.conllu
	$(STRUCTKIT) evaluate $(TEST_dependency) $$< --json > $$@.partial && mv $$@.partial $$@

$3/constituency.json: $3/constituency.ptb
	$(STRUCTKIT) evaluate $(TEST_constituency) $$< --json > $$@.partial && mv $$@.partial $$@
endef

$(foreach config,$(CONFIGS),$(foreach seed,$(SEEDS),\
	$(eval $(call run,$(config),$(seed),$(RUNS)/$(config)/seed$(seed)))))
