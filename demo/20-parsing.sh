data=data_samples/parsing

echo "== Trees become one label per word, and the two kinds merge into five tasks"
for split in train dev; do
  structkit encode-trees $data/$split.ptb --task multi -o $split.phrases.tsv --json
  structkit encode-trees $data/$split.conllu --task combined -o $split.arcs.tsv --json
  structkit merge $split.phrases.tsv $split.arcs.tsv -o $split.tsv --json
done >/dev/null
sed -n '/^-EOS-/q; 2,$p' train.tsv

echo; echo "== One tagger learns them all"
structkit train --train train.tsv --dev dev.tsv -o parser.model \
  --set dependency_parsing=true --set constituency_parsing=true --set layers=2 \
  --set hidden_dim=128 --set head_dim=128 --set learning_rate=0.01 --set dropout=0.1 \
  --set epochs=9 --set evaluate_every=3 --max-minutes 0.6 --json >/dev/null

echo; echo "== It parses new sentences both ways, from their words alone"
structkit decode --model parser.model $data/test.conllu -o test.conllu \
  --output-constituency test.ptb --json >/dev/null
structkit evaluate $data/test.conllu test.conllu | grep -E '^(score|uas|las|upos) '
structkit evaluate $data/test.ptb test.ptb | grep -E '^(precision|recall|f1) '
structkit show test.conllu --gold $data/test.conllu --select 1
structkit show test.ptb --gold $data/test.ptb --select 1
