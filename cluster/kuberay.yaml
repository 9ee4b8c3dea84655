# An autoscaling cluster for KubeRay 1.7; see docs/cluster.md.
# There are two edits, both in the head's container: the bucket's name, and where the image was pushed.
apiVersion: v1
kind: ServiceAccount
metadata: {name: raytrain-head}  # KubeRay lets this one add and remove workers
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: raytrain-worker}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: raytrain}
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}

  headGroupSpec:
    rayStartParams:
      num-cpus: "0"  # keeps trials off it
      dashboard-host: 127.0.0.1
    template:
      metadata:
        annotations:
          cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
          karpenter.sh/do-not-disrupt: "true"
      spec:
        serviceAccountName: raytrain-head
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions:
                    - {key: eks.amazonaws.com/capacityType, operator: NotIn, values: [SPOT]}
                    - {key: karpenter.sh/capacity-type, operator: NotIn, values: [spot]}
        containers:
          - name: head
            image: &image YOUR-REGISTRY/raytrain:0.3.0
            env:
              - {name: BUCKET, value: YOUR-BUCKET}
              - {name: RAYTRAIN_RUNS, value: "s3://$(BUCKET)/runs"}
              - {name: RAYTRAIN_CACHE, value: "s3://$(BUCKET)/cache"}
              - {name: RAYTRAIN_WORKERS, value: "2"}
            resources:  # the driver prepares and holds every corpus
              requests: &head {cpu: "3", memory: 26Gi}
              limits: *head

  workerGroupSpecs:
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        spec:
          serviceAccountName: raytrain-worker
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          affinity:
            nodeAffinity:  # only preferred, so that a cluster without spot nodes works too
              preferredDuringSchedulingIgnoredDuringExecution:
                - weight: 100
                  preference:
                    matchExpressions: [{key: eks.amazonaws.com/capacityType, operator: In, values: [SPOT]}]
                - weight: 100
                  preference:
                    matchExpressions: [{key: karpenter.sh/capacity-type, operator: In, values: [spot]}]
          containers:
            - name: worker
              image: *image
              resources:  # leaves a g5.xlarge room for the system's pods
                requests: &worker {cpu: "3", memory: 12Gi, nvidia.com/gpu: "1"}
                limits: *worker
