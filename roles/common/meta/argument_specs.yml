---
# Private to the collection: these entry points may change in any release.
argument_specs:
  facts:
    short_description: Check the variables' spelling, and read the GPU facts if they are missing
  packages:
    short_description: Install distribution packages
    options:
      common_packages: {type: list, elements: str, required: true, description: The packages.}
  conda:
    short_description: Create an isolated conda-forge prefix
    options:
      common_conda_path: {type: str, required: true, description: The prefix.}
      common_conda_packages: {type: list, elements: str, required: true, description: What to install.}
      common_conda_force: {type: bool, default: false, description: Install again even if it looks complete.}
  tidy:
    short_description: Remove the collection's shared folders once no role uses them
  nvidia_source:
    short_description: Add NVIDIA's repository, with its key checked and all but the wanted packages pinned away
    options:
      common_repository: {type: dict, required: true, description: As the plans give it.}
      common_repository_use: {choices: [toolkit, driver], required: true, description: What is to come from it.}
