platforms:
  - name: argo-rollouts
    resource: rollouts.argoproj.io
    kind: Rollout
    versions: [v1alpha1]
  - name: argo-rollouts
    resource: analysistemplates.argoproj.io
    kind: AnalysisTemplate
    versions: [v1alpha1]
