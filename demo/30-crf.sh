echo "== Graph CRFs: label the boxes on a page, under constraints and rules"
structkit crf-fit data_samples/crf/pages-train.jsonl -o pages.model --set C=1 --set passes=10
structkit crf-predict --model pages.model data_samples/crf/pages-test.jsonl -o pages.jsonl \
  --constraints data_samples/crf/pages.yaml --constraints data_samples/crf/pages.rules --confusion

echo "== The two best labellings for scores from any other model"
structkit crf-predict data_samples/crf/scores.jsonl --nbest 2

echo "== Snakes: number the cells of a snake, each number at most once"
python - <<'PYTHON'
from structkit.core.crf.snakes import write_snakes

write_snakes("snakes-train.jsonl", 60, seed=0)
write_snakes("snakes-test.jsonl", 20, seed=1)
PYTHON
structkit crf-fit snakes-train.jsonl -o snakes.model --set passes=10
structkit crf-predict --model snakes.model snakes-test.jsonl -o snakes.jsonl \
  --constraints data_samples/crf/snakes.yaml
