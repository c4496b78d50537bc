# Includes the baselines that are rules: those shipped, the working folder's, and `extra_rules`.
#
# In each file, ROOT is the folder that it belongs to: the installation or the working folder.

for rule_file in OWN_RULES:
    ROOT = PIPELINE if rule_file.is_relative_to(PIPELINE / "workflow") else Path.cwd()
    earlier_rules = set(workflow.rules)

    include: rule_file

    for own_rule in set(workflow.rules) - earlier_rules:
        find_environment(own_rule, rule_file)
