"""What each job uses: a recorder on each compute node, and a store on the primary controller."""
