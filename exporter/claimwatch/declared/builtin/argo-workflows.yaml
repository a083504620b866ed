platforms:
  - name: argo-workflows
    resource: workflows.argoproj.io
    kind: Workflow
    versions: [v1alpha1]
    claims:
      - $.spec..claimName
      # What it takes from a WorkflowTemplate, and what it made, is only here.
      - $.status.storedWorkflowTemplateSpec..claimName
      - $.status.storedTemplates..claimName
      - $.status.persistentVolumeClaims..claimName
    may_name:
      - $.spec..parameters[*]['value', 'default']
      - $.status['storedWorkflowTemplateSpec', 'storedTemplates']..parameters[*]['value', 'default']
    claim_label: workflows.argoproj.io/workflow
    # A retry clears it.
    ended_since: $.status.finishedAt
  - name: argo-workflows
    resource: cronworkflows.argoproj.io
    kind: CronWorkflow
    versions: [v1alpha1]
    may_name:
      - $.spec..parameters[*]['value', 'default']
  - name: argo-workflows
    resource: workflowtemplates.argoproj.io
    kind: WorkflowTemplate
    versions: [v1alpha1]
    may_name:
      - $.spec..parameters[*]['value', 'default']
  - name: argo-workflows
    resource: clusterworkflowtemplates.argoproj.io
    kind: ClusterWorkflowTemplate
    scope: Cluster
    versions: [v1alpha1]
    may_name:
      - $.spec..parameters[*]['value', 'default']
