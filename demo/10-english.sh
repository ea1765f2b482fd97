echo "== The English model that ships parses running text both ways"
echo "The owl didn't see the mouse under the old barn." |
  structkit decode --from text - -o owl.conllu --output-constituency owl.ptb --json >/dev/null
structkit show owl.conllu
structkit show owl.ptb
