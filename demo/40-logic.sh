samples=data_samples/logic

echo "== Rules and facts: who sails, and which rules say so of Cy?"
structkit logic-infer --rules $samples/club.mln --facts $samples/club.db \
    --queries $samples/sailors.db --steps 40 --damping 0.7 --explain 'Sails(Cy)'

echo "== The same rules, with learned weights"
structkit logic-fit --rules $samples/club.mln --example $samples/club.db $samples/sailors.db \
    -o club-fit.mln
grep Reads club-fit.mln

echo "== One rule file: soft as probabilities, hard as a best world, and hard in the CRF"
structkit logic-infer --rules $samples/form.rules --facts $samples/form.db --query box
structkit logic-infer --rules $samples/form.rules --facts $samples/form.db --query box --map
structkit crf-predict $samples/form.jsonl --constraints $samples/form.rules
