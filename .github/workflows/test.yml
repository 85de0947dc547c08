---
name: Test

"on":
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/make.yml
    with:
      target: test
