using Arena.V1;
using Muster.Protobuf;
using Muster.V1;
using UnityEngine;

namespace Muster.Samples
{
    /// <summary>
    /// Plays a duel of the example game. Run "muster dev", put this on an object of an empty scene and press Play. Then
    /// queue for a duel on the demo page as the opponent. The arrow keys walk, and Space shoots that way.
    /// </summary>
    public sealed class Duel : MonoBehaviour
    {
        // In metres a second, as on the server.
        const float Speed = 7;

        public string address = "127.0.0.1:7100";

        readonly Step step = new Step();
        MusterClient client;
        Battle battle;
        System.Action<Fighter, IMessage> walk;
        float untilStep;

        async void Start()
        {
            Application.runInBackground = true; // or Poll stops while another window has the focus
            client = new MusterClient(address, new ClientOptions { ContentCache = Application.persistentDataPath + "/content" });
            walk = Walk;
            if (!PlayerPrefs.HasKey("device")) PlayerPrefs.SetString("device", Credential.NewDeviceId());
            try
            {
                Session session = await client.SignIn(Credential.Guest(PlayerPrefs.GetString("device"), "Unity"));
                battle = session.BattleId == "" ? await session.Play("duel") : await session.Join(await session.FindBattle());
                battle.Entities<Fighter>().Spawned += fighter => fighter.UserData = GameObject.CreatePrimitive(PrimitiveType.Capsule);
                battle.Entities<Fighter>().Removed += fighter => Destroy((GameObject)fighter.UserData);
                battle.On<Hit>(hit => Debug.Log(hit.Victim == battle.PlayerId ? "Ouch" : "Hit"));
                Result result = await battle.Ended;
                Debug.Log(result.Winners.Contains(session.PlayerId) ? "You won" : "You lost");
            }
            catch (MusterException e)
            {
                Debug.LogWarning(e.Message);
            }
        }

        void Update()
        {
            client.Poll();
            if (battle == null) return;
            EntitySet<Fighter> fighters = battle.Entities<Fighter>();
            if (fighters.Mine != null) Steer(fighters.Mine.Id);
            foreach (Entity<Fighter> fighter in fighters)
            {
                // The player's own fighter is shown ahead of the server, and the others a little behind it.
                Fighter from, to;
                float share = fighter.Interpolate(out from, out to);
                if (fighter.IsMine) from = to = fighter.Predict(walk);
                ((GameObject)fighter.UserData).transform.position = Vector3.Lerp(Place(from), Place(to), share);
            }
        }

        void OnDestroy() => client?.Dispose();

        void Steer(uint id)
        {
            if (Input.GetKeyDown(KeyCode.Space)) battle.Send(id, new Shoot { Aim = step.Aim });
            untilStep -= Time.deltaTime;
            if (untilStep > 0) return;
            untilStep = Mathf.Max(0, untilStep + 1f / battle.TickRate);
            Vector2 way = new Vector2(Input.GetAxisRaw("Horizontal"), -Input.GetAxisRaw("Vertical")).normalized;
            if (way.x == 0 && way.y == 0) return;
            step.X = way.x;
            step.Y = way.y;
            step.Aim = Mathf.Atan2(way.y, way.x);
            battle.Input(id, step);
        }

        // The guess knows no walls. The server's state corrects it.
        void Walk(Fighter state, IMessage input)
        {
            state.X += ((Step)input).X * Speed / battle.TickRate;
            state.Y += ((Step)input).Y * Speed / battle.TickRate;
        }

        static Vector3 Place(Fighter state) => new Vector3(state.X, 0, -state.Y);
    }
}
