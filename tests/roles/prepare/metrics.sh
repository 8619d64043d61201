resolve_here ganglia.example.org
