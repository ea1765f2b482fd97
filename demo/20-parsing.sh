data=data_samples/parsing

echo "== Trees become one label per word, and the two kinds merge into five tasks"
for split in train dev; do
  structkit encode-trees $data/$split.ptb --task multi -o $split.phrases.tsv 2>/dev/null
  structkit encode-trees $data/$split.conllu --task combined -o $split.arcs.tsv 2>/dev/null
  structkit merge $split.phrases.tsv $split.arcs.tsv -o $split.tsv 2>/dev/null
done
sed -n '2,/^-EOS-/p' train.tsv | sed '$d'

echo; echo "== One tagger learns them all"
structkit train --train train.tsv --dev dev.tsv -o parser.model \
  --set dependency_parsing=true --set constituency_parsing=true \
  --set epochs=12 --set evaluate_every=3 --set layers=2 --max-minutes 0.6 --json >/dev/null

echo; echo "== It parses new sentences both ways, from their words alone"
structkit decode --model parser.model $data/test.conllu -o test.conllu --output-constituency test.ptb
structkit evaluate $data/test.conllu test.conllu
structkit evaluate $data/test.ptb test.ptb
head -n 1 $data/sentences.tok >one.tok
structkit decode --model parser.model one.tok -o one.conllu --output-constituency one.ptb 2>/dev/null
structkit show one.conllu
structkit show one.ptb
