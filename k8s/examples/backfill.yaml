# Runs the WorkflowTemplate of argo-template.yaml for several days, two at a time. Each day is a run of its own.
#   kubectl apply -f argo-template.yaml && kubectl create -f backfill.yaml
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: airline-backfill-
spec:
  entrypoint: backfill
  parallelism: 2
  templates:
    - name: backfill
      steps:
        - - name: day
            templateRef: {name: airline, template: run}
            arguments:
              parameters:
                - {name: day, value: "{{item}}"}
            withItems: ["2008-01-01", "2008-01-02", "2008-01-03"]
