# An autoscaling cluster on EC2; see docs/cluster.md. From the project's root: ray up cluster/aws.yaml
# The one edit is the bucket's name, below.
cluster_name: raytrain
auth_mode: token

head_start_ray_commands:
  - ray stop
  - >-
    bucket=YOUR-BUCKET;
    export RAYTRAIN_RUNS=s3://$bucket/runs RAYTRAIN_CACHE=s3://$bucket/cache RAYTRAIN_WORKERS=2;
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false  # a stopped node's disk is still paid for
auth:
  ssh_user: ubuntu

max_workers: 8
upscaling_speed: 8
idle_timeout_minutes: 5
head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # keeps trials off it
    node_config:
      InstanceType: r6i.xlarge  # 32 GiB: the driver splits and numbers the rows of each corpus
      IamInstanceProfile: {Name: raytrain-head}  # from iam.yaml; Ray's default may use all of EC2 and S3
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      MetadataOptions: &metadata {HttpTokens: required}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}
  gpu:
    min_workers: 0
    resources: {}  # `ray up` looks up the instance type's
    node_config:
      InstanceType: g5.xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: raytrain-worker}
      ImageId: *image
      MetadataOptions: *metadata
      BlockDeviceMappings: *disk

# Each node builds the image from these files, so no registry is needed. They are listed one by one
# because the launcher hashes all that it mounts, even what rsync_exclude leaves out.
file_mounts:
  /opt/raytrain/cluster/Dockerfile: cluster/Dockerfile
  /opt/raytrain/jobs: jobs
  /opt/raytrain/raytrain: raytrain
  /opt/raytrain/tune_spaces: tune_spaces
  /opt/raytrain/pyproject.toml: pyproject.toml
  /opt/raytrain/README.md: README.md
  /opt/raytrain/requirements.txt: requirements.txt
rsync_exclude: ["**/__pycache__"]
initialization_commands:
  - cd /tmp/ray_tmp_mount/raytrain/opt/raytrain && docker build -f cluster/Dockerfile -t raytrain .
docker:
  image: raytrain
  container_name: raytrain
  pull_before_run: false
  disable_automatic_runtime_detection: true
  run_options: [--ulimit nofile=65536:65536]
  worker_run_options: [--gpus all]

# Left out, these would install a nightly Ray.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []
