---
title: gpufleet.lab
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
notesdir: fragments
keep_fragments: false
use_fqcn: true
output:
  - {file: CHANGELOG.rst, format: rst}
