# Includes the baselines that are rules: those shipped, the working folder's, and `extra_rules`.
#
# In each file, ROOT is the folder that it belongs to: the installation or the working folder.


def find_environment(own_rule, rule_file):
    """Give a rule labelspace's own file from envs/, if it names one that its folder lacks."""
    named = own_rule.conda_env
    if not isinstance(named, str) or not named.endswith((".yaml", ".yml")):
        return
    if "{" in named or "://" in named or Path(str(own_rule.basedir), named).exists():
        return
    shipped = PIPELINE / "envs" / Path(named).name
    if not shipped.exists():
        stop(
            f"{rule_file}: the rule {own_rule.name} names the conda environment {named}, and there is "
            "no such file. Correct the path, which starts from the rule file's folder."
        )
    own_rule.conda_env = str(shipped)


for rule_file in OWN_RULES:
    ROOT = PIPELINE if rule_file.is_relative_to(PIPELINE / "workflow") else Path.cwd()
    earlier_rules = set(workflow.rules)

    include: rule_file

    for own_rule in set(workflow.rules) - earlier_rules:
        find_environment(own_rule, rule_file)
